// Markup and text have different types, so that text from a bundle cannot reach a page unescaped.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace qualify::report::html {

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

}  // namespace qualify::report::html
