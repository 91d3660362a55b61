// Text from a server is untrusted bytes until these functions have looked at it.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace qualify {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

bool is_valid_utf8(std::string_view text);

// Each byte that is not UTF-8 becomes U+FFFD.
std::string to_valid_utf8(std::string_view text);

// Whether the text stands for itself between JSON's quotes.
bool needs_no_escape(std::string_view text);

// A JSON string literal. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

// The first `count` characters. A byte that is not UTF-8 counts as one.
std::string_view first_characters(std::string_view text, std::size_t count);

// One line of valid UTF-8 that shows what the text holds: backslashes, controls, invisible and
// direction-changing characters and stray bytes become escapes such as \n, \u{202e} and \xff. Past
// `limit` characters it ends in an ellipsis.
std::string visible(std::string_view text, std::size_t limit = 200);

// Keeps line breaks, and makes every other control or invisible character visible. A bundle may
// come from anyone, so all its text goes through here on the way to a person.
std::string printable(std::string_view text);

// Splits UTF-8 into characters, with a stand-in for each one that a terminal would act on.
std::vector<std::string> printable_characters(std::string_view text);

inline constexpr std::size_t excerpt_characters = 120;

// `did you mean "x"?` if one of the choices is near the word, and else the list of them.
std::string suggest(std::string_view word, std::span<const std::string> choices);

// "a, b, and 3 more". One item more than `most` is named, since it is as short.
std::string first_of(std::vector<std::string> items, std::size_t most, std::string_view separator);

// In double quotes, cut short, and safe to print.
std::string in_quotes(std::string_view text);

// "4 s", "3 min 20 s", "1 h 05 min".
std::string duration_text(double seconds);

// Since 1970, for a date and time as in RFC 3339, or with a space and no zone. That is UTC.
std::optional<double> seconds_of_date(std::string_view text);

// An argument list for any POSIX shell, and safe for a terminal. qualify itself never runs a shell.
std::string shell_line(const std::vector<std::string>& arguments);

// Picking apart the text of /proc, of tools and of command lines.

// The pieces between separators, empty ones included. A final separator ends the last piece.
std::vector<std::string> split(std::string_view text, char separator);

// The non-empty pieces between any of the separators.
std::vector<std::string> words_of(std::string_view text, std::string_view separators = " \t\n");

std::string_view trimmed(std::string_view text);

inline std::string trim(std::string_view text) {
  return std::string(trimmed(text));
}

// The first line with its line feed removed, which is then dropped from the text.
inline std::string_view take_text_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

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

}  // namespace qualify
