#include "qualify/protocol/text.hpp"

#include <fmt/core.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>
#include <re2/re2.h>

#include <cstdint>
#include <cstring>
#include <optional>

namespace qualify::protocol {
namespace {

struct Character {
  std::string_view bytes;
  std::optional<unsigned> code_point;  // none for a stray byte
};

Character take_character(std::string_view& text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  unsigned code_point = 0;
  const bool valid = rapidjson::UTF8<>::Decode(stream, &code_point);
  const std::string_view bytes = text.substr(0, valid ? stream.Tell() : 1);
  text.remove_prefix(bytes.size());
  return {bytes, valid ? std::optional(code_point) : std::nullopt};
}

void skip_ascii_words(std::string_view& text) {
  std::uint64_t word = 0;
  while (text.size() >= sizeof word) {
    std::memcpy(&word, text.data(), sizeof word);
    if ((word & 0x8080808080808080U) != 0) {
      return;
    }
    text.remove_prefix(sizeof word);
  }
}

// Spelled out, not taken from Unicode classes, so that messages do not change with RE2's tables.
bool is_invisible(std::string_view character) {
  if (character.front() >= ' ' && character.front() <= '~') {
    return false;
  }
  static const RE2 invisible(
      R"([\x00-\x1f\x7f-\xa0\xad\x{34f}\x{61c}\x{115f}\x{1160}\x{1680}\x{17b4}\x{17b5})"
      R"(\x{180b}-\x{180f}\x{2000}-\x{200f}\x{2028}-\x{202f}\x{205f}-\x{206f}\x{2800}\x{3000})"
      R"(\x{3164}\x{e000}-\x{f8ff}\x{fdd0}-\x{fdef}\x{fe00}-\x{fe0f}\x{feff}\x{ffa0})"
      R"(\x{fff0}-\x{ffff}\x{1bca0}-\x{1bca3}\x{1d173}-\x{1d17a}\x{e0000}-\x{10ffff}])");
  return RE2::FullMatch(character, invisible);
}

std::string show_character(const Character& character) {
  if (!character.code_point) {
    return fmt::format("\\x{:02x}", static_cast<unsigned char>(character.bytes[0]));
  }
  constexpr std::string_view named = "\n\r\t\\";
  if (const std::size_t at = named.find(character.bytes); at != std::string_view::npos) {
    return {'\\', "nrt\\"[at]};
  }
  if (is_invisible(character.bytes)) {
    return fmt::format("\\u{{{:04x}}}", *character.code_point);
  }
  return std::string(character.bytes);
}

}  // namespace

bool is_valid_utf8(std::string_view text) {
  for (skip_ascii_words(text); !text.empty(); skip_ascii_words(text)) {
    if (!take_character(text).code_point) {
      return false;
    }
  }
  return true;
}

std::string to_valid_utf8(std::string_view text) {
  if (is_valid_utf8(text)) {
    return std::string(text);
  }
  std::string valid;
  while (!text.empty()) {
    const Character character = take_character(text);
    valid += character.code_point ? character.bytes : "\uFFFD";
  }
  return valid;
}

std::string_view first_characters(std::string_view text, std::size_t count) {
  std::string_view rest = text;
  for (; count > 0 && !rest.empty(); --count) {
    take_character(rest);
  }
  return text.substr(0, text.size() - rest.size());
}

std::string visible(std::string_view text, std::size_t limit) {
  std::string line;
  for (std::size_t width = 0; !text.empty();) {
    const std::string shown = show_character(take_character(text));
    width += shown.starts_with('\\') ? shown.size() : 1;
    if (width > limit) {
      return line + "…";
    }
    line += shown;
  }
  return line;
}

}  // namespace qualify::protocol
