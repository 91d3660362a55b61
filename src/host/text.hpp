// Picking apart the text of /proc, of tools and of command lines.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace qualify::host {

// The pieces between separators, empty ones included. A final separator ends the last piece.
std::vector<std::string> split(std::string_view text, char separator);

// The non-empty pieces between any of the separators.
std::vector<std::string> words_of(std::string_view text, std::string_view separators = " \t\n");

std::string trim(std::string_view text);

// Whether `word` is in a list that is written with spaces between its entries.
bool is_listed(std::string_view word, std::string_view list);

// Empty unless the whole text is a number.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

}  // namespace qualify::host
