#include <fmt/format.h>

#include <algorithm>

#include "qualify/base/text.hpp"
#include "qualify/report/summary.hpp"

namespace qualify::report {

std::string table_text(const Table& table) {
  std::vector<std::size_t> widths(table.rows.front().size());
  for (const auto& row : table.rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], printable(row[column]).size());
    }
  }
  std::string text;
  for (const auto& row : table.rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += column < table.left_aligned
                  ? fmt::format("  {:<{}}", printable(row[column]), widths[column])
                  : fmt::format("  {:>{}}", printable(row[column]), widths[column]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string markdown_escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (letter == '\n') {
      escaped += "<br>";
    } else if (letter == '@') {
      escaped += "@<!---->";  // or a forge would notify whoever has that name
    } else {
      escaped += !contains("\\`*_[]<>|~&#!$:", letter) ? "" : "\\";
      escaped += letter;
    }
  }
  return escaped;
}

std::string table_markdown(const Table& table) {
  std::string text;
  for (const auto& row : table.rows) {
    std::string rule = "|";
    text += '|';
    for (std::size_t column = 0; column < row.size(); ++column) {
      text += fmt::format(" {} |", markdown_escaped(row[column]));
      rule += column < table.left_aligned ? "---|" : "--:|";
    }
    text += &row == &table.rows.front() ? '\n' + rule + '\n' : "\n";
  }
  return text;
}

}  // namespace qualify::report
