// Text from a server is untrusted bytes until these functions have looked at it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace qualify::protocol {

bool is_valid_utf8(std::string_view text);

// Each byte that is not UTF-8 becomes U+FFFD.
std::string to_valid_utf8(std::string_view text);

// A JSON string literal. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

// The first `count` characters. A byte that is not UTF-8 counts as one.
std::string_view first_characters(std::string_view text, std::size_t count);

// One line of valid UTF-8 that shows what the text holds: backslashes, controls, invisible and
// direction-changing characters and stray bytes become escapes such as \n, \u{202e} and \xff. Past
// `limit` characters it ends in an ellipsis.
std::string visible(std::string_view text, std::size_t limit = 200);

}  // namespace qualify::protocol
