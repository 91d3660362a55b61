#pragma once

#include <string>
#include <vector>

namespace qualify::report {

// The first row is the heading.
struct Table {
  std::vector<std::vector<std::string>> rows;
  std::size_t left_aligned = 1;  // columns; the rest hold figures
};

// Indented by two spaces.
std::string table_text(const Table& table);
std::string table_markdown(const Table& table);

// Text that stays text in Markdown, on one line.
std::string markdown_escaped(std::string_view text);

}  // namespace qualify::report
