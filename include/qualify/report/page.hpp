// The frame and the parts of a page that stands alone: it has no script, and makes no request.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "qualify/report/markup.hpp"
#include "qualify/report/summary.hpp"

namespace qualify::report::html {

enum class Tone { good, bad, doubtful, neutral };
const char* class_of(Tone tone);

// One with no body is left out.
struct Section {
  std::string title;
  Html body;
};

// `lead` comes before the list of contents. It is the place for banner().
std::string page(std::string_view title, const Html& lead, const std::vector<Section>& sections);

// The page's answer in a word, with a line that explains it and whatever must be read with it.
Html banner(Tone tone, std::string_view word, std::string_view line, const Html& more = {});

Html badge(Tone tone, std::string_view text);
Html paragraph(std::string_view text);
// A paragraph in smaller, quieter type.
Html aside(std::string_view text);

// These give nothing for an empty body, a table with only its heading, and no lines.
Html subsection(std::string_view title, const Html& body);
Html folded(std::string_view summary, const Html& body);
Html table(const Table& cells);
Html labelled_lines(const std::vector<std::pair<std::string, std::string>>& lines);

// For rows that need markup of their own. Each is a whole <tr>.
Html table(const std::vector<std::string>& heading, const Html& rows, std::size_t left_aligned);

Html style_sheet();

}  // namespace qualify::report::html
