// The frame and the parts of a page that stands alone: it has no script, and makes no request.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "qualify/report/summary.hpp"

namespace qualify::report::html {

// Markup and text have different types, so that text from a bundle cannot reach a page unescaped.

struct Html {
  std::string markup;

  bool empty() const { return markup.empty(); }
  Html& operator+=(const Html& more) {
    markup += more.markup;
    return *this;
  }
};

inline Html operator+(Html first, const Html& second) {
  return first += second;
}

// Fit for an element's content and for a quoted attribute. Invisible characters become visible.
Html escaped(std::string_view text);

template <typename Value>
auto as_markup(const Value& value) {
  if constexpr (std::is_same_v<Value, Html>) {
    return std::string_view(value.markup);
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return value;
  } else {
    return escaped(value).markup;
  }
}

// Like fmt::format. The pattern is markup, and each argument is escaped unless it is Html.
template <typename... Values>
Html compose(fmt::format_string<decltype(as_markup(std::declval<const Values&>()))...> pattern,
             const Values&... values) {
  return {fmt::format(pattern, as_markup(values)...)};
}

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
// A paragraph in smaller, quieter type.
Html aside(std::string_view text);

// These give nothing for an empty body, a table with only its heading, and no lines.
Html subsection(std::string_view title, const Html& body);
Html folded(std::string_view summary, const Html& body);
Html table(const Table& cells);
Html labelled_lines(const Lines& lines);

// For rows that need markup of their own. Each is a whole <tr>.
Html table(const std::vector<std::string>& heading, const Html& rows, std::size_t left_aligned);

Html style_sheet();

// Nothing, if there are no items.
inline Html around(fmt::format_string<std::string_view> pattern, const Html& items) {
  return items.empty() ? items : compose(pattern, items);
}

}  // namespace qualify::report::html
