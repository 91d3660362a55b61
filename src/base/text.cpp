#include "qualify/base/text.hpp"

#include <fmt/core.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/writer.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <utility>

#include "qualify/base/basics.hpp"

namespace qualify {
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

// In place of RapidJSON's StringBuffer, which does arithmetic on a null pointer.
// NOLINTBEGIN(readability-identifier-naming): RapidJSON names a stream's methods.
struct StringOutput {
  using Ch = char;
  void Put(char byte) { text += byte; }
  static void Flush() {}
  std::string text;
};
// NOLINTEND(readability-identifier-naming)

char folded(char letter) {
  return letter == '-' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replace = diagonal + (folded(letter) == folded(to[at - 1]) ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replace, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

// POSIX has no escapes inside quotes, so printf makes what a terminal must not be shown. A line
// feed stands for itself, since a command substitution would drop it.
std::string shell_character(const Character& character) {
  if (character.bytes == "'") {
    return R"('\'')";
  }
  if (character.bytes == "\n" || (character.code_point && !is_invisible(character.bytes))) {
    return std::string(character.bytes);
  }
  const auto bytes = mapped(character.bytes, [](unsigned char byte) { return unsigned{byte}; });
  return fmt::format(R"sh('"$(printf '\{:03o}')"')sh", fmt::join(bytes, "\\"));
}

std::string shell_word(std::string_view word) {
  // A bare word that begins with NAME= would be an assignment.
  static const RE2 plain(R"([\w./:,@+-]+|-[\w./:=,@+-]*)");
  if (RE2::FullMatch(word, plain)) {
    return std::string(word);
  }
  std::string quoted = "'";
  while (!word.empty()) {
    quoted += shell_character(take_character(word));
  }
  return quoted + "'";
}

std::vector<std::string> split_at_any(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    pieces.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

}  // namespace

bool needs_no_escape(std::string_view text) {
  const auto special = [](unsigned char byte) { return byte < ' ' || byte == '"' || byte == '\\'; };
  return std::ranges::none_of(text, special) && is_valid_utf8(text);
}

std::string json_string(std::string_view text) {
  if (needs_no_escape(text)) {
    return std::string(1, '"').append(text) + '"';
  }
  const std::string valid = to_valid_utf8(text);
  StringOutput output;
  rapidjson::Writer<StringOutput>(output).String(valid.data(),
                                                 static_cast<rapidjson::SizeType>(valid.size()));
  return std::move(output.text);
}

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

std::string printable(std::string_view text) {
  std::string shown;
  // Backslashes pass too, since model text in a message has been escaped once already.
  for (auto end = text.find_first_of("\\\n");; end = text.find_first_of("\\\n")) {
    shown += visible(text.substr(0, end), text.size());
    if (end == std::string_view::npos) {
      return shown;
    }
    shown += text[end];
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string> printable_characters(std::string_view text) {
  std::vector<std::string> characters;
  for (const char byte : text) {
    if ((byte & 0xC0) == 0x80 && !characters.empty()) {
      characters.back() += byte;
    } else {
      characters.emplace_back(1, byte);
    }
  }
  for (std::string& character : characters) {
    if (character < " " || (character >= "\x7F" && character < "\xC2\xA0")) {
      character = character == "\t" ? " " : "?";
    }
  }
  return characters;
}

std::string suggest(std::string_view word, std::span<const std::string> choices) {
  if (choices.empty()) {
    return "";
  }
  word = word.substr(0, excerpt_characters);
  const auto distance = [&](const std::string& choice) { return edit_distance(word, choice); };
  const std::string& nearest = *std::ranges::min_element(choices, {}, distance);
  if (distance(nearest) <= std::max<std::size_t>(2, std::max(word.size(), nearest.size()) / 2)) {
    return fmt::format("did you mean \"{}\"?", nearest);
  }
  return fmt::format("expected one of: {}", fmt::join(choices, ", "));
}

std::string first_of(std::vector<std::string> items, std::size_t most, std::string_view separator) {
  if (const std::size_t count = items.size(); count > most + 1) {
    items.resize(most);
    items.push_back(fmt::format("and {} more", count - most));
  }
  return joined(items, separator);
}

std::string in_quotes(std::string_view text) {
  auto characters = printable_characters(text.substr(0, 4 * excerpt_characters + 1));
  if (characters.size() > excerpt_characters) {
    characters.resize(excerpt_characters);
    characters.emplace_back("...");
  }
  return fmt::format("\"{}\"", fmt::join(characters, ""));
}

std::optional<double> seconds_of_date(std::string_view text) {
  static const RE2 date(
      R"((\d{4})[-/](\d\d?)[-/](\d\d?)[T ](\d\d?):(\d\d):(\d\d(?:\.\d+)?) ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)?)");
  std::array<int, 5> parts{};
  double second = 0;
  std::array<std::string, 2> zone;
  if (RE2::FullMatch(trimmed(text), date, parts.data(), &parts[1], &parts[2], &parts[3], &parts[4],
                     &second, zone.data(), &zone[1])) {
    const std::chrono::sys_days day = std::chrono::year(parts[0]) / parts[1] / parts[2];
    const int zone_minutes =
        zone[0].empty() ? 0 : 60 * std::stoi(zone[0]) + std::stoi(zone[0][0] + ('0' + zone[1]));
    return 86400 * static_cast<double>(day.time_since_epoch().count()) + 3600 * parts[3] +
           60 * (parts[4] - zone_minutes) + second;
  }
  return std::nullopt;
}

std::string duration_text(double seconds) {
  const long long whole = std::llround(seconds);
  if (whole < 60) {
    return fmt::format("{} s", whole);
  }
  return whole < 3600 ? fmt::format("{} min {:02} s", whole / 60, whole % 60)
                      : fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string shell_line(const std::vector<std::string>& arguments) {
  return joined(mapped(arguments, shell_word), " ");
}

std::vector<std::string> split(std::string_view text, char separator) {
  return split_at_any(text, {&separator, 1});
}

std::vector<std::string> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string> words = split_at_any(text, separators);
  std::erase(words, "");
  return words;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

bool is_listed(std::string_view word, std::string_view list) {
  return has(words_of(list), word);
}

}  // namespace qualify
