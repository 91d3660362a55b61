#pragma once

#include <initializer_list>

#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"

namespace qualify::protocol {

inline constexpr std::string_view json_space = " \t\r\n";

inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return has(choices, text);
}

inline std::string_view skip_space(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(json_space), text.size()));
}

// The position of the first CR or LF, or the size of the text. It searches in windows, or else a
// stream that ends its lines with CR alone would be scanned to its end for each of them.
inline std::size_t line_end(std::string_view text) {
  constexpr std::size_t window = 512;
  for (std::size_t start = 0; start < text.size(); start += window) {
    const std::string_view part = text.substr(start, window);
    const std::size_t feed = part.find('\n');
    const std::size_t end = std::min(feed, part.substr(0, feed).find('\r'));
    if (end != std::string_view::npos) {
      return start + end;
    }
  }
  return text.size();
}

}  // namespace qualify::protocol
