#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "document.hpp"

namespace qualify::campaign {
namespace {

constexpr std::size_t max_complaints = 20;
constexpr std::size_t excerpt_characters = 120;

// Splits UTF-8 into characters, with a stand-in for each one that a terminal would act on.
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

std::string excerpt_with_caret(std::string_view text, Position position) {
  // A file of cases may be one line of many megabytes. A character has at most four bytes.
  const auto characters = printable_characters(
      line_of(text, position.line).substr(0, 4 * (position.column + excerpt_characters)));
  const std::size_t caret = std::min(position.column - 1, characters.size());
  const std::size_t first = caret < excerpt_characters ? 0 : caret - excerpt_characters / 2;
  const auto shown =
      std::span(characters).subspan(first, std::min(excerpt_characters, characters.size() - first));
  return fmt::format("{:>5} | {}\n      | {:>{}}", position.line, fmt::join(shown, ""), "^",
                     caret - first + 1);
}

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

}  // namespace

std::string_view line_of(std::string_view text, std::size_t line) {
  for (; line > 1; --line) {
    const std::size_t end = text.find('\n');
    text = end == std::string_view::npos ? "" : text.substr(end + 1);
  }
  return text.substr(0, text.find_first_of("\r\n"));
}

void Complaints::at(Position position, std::string_view problem, std::string_view remedy) {
  // Looking for more faults would only cost time, since none would be shown.
  if (by_line_.size() == max_complaints) {
    raise();
  }
  std::string text = fmt::format("{}:{}:{}: {}\n{}", source_->file, position.line, position.column,
                                 problem, excerpt_with_caret(source_->text, position));
  if (!remedy.empty()) {
    text += fmt::format(" {}", remedy);
  }
  by_line_.emplace(position.line, std::move(text));
}

void Complaints::at_value(std::string where, std::string_view problem, std::string_view remedy) {
  while (!where.empty() && !source_->values.contains(where)) {
    where.resize(where.rfind('/'));
  }
  at(where.empty() ? Position{} : source_->values.at(where), problem, remedy);
}

void Complaints::at_key(const std::string& where, std::string_view problem,
                        std::string_view remedy) {
  if (const auto found = source_->keys.find(where); found != source_->keys.end()) {
    at(found->second, problem, remedy);
  } else {
    at_value(where, problem, remedy);
  }
}

void Complaints::raise() const {
  std::string all;
  for (const auto& [line, text] : by_line_) {
    all += (all.empty() ? "" : "\n") + text;
  }
  if (!all.empty()) {
    throw CampaignError(all);
  }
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

std::string in_quotes(std::string_view text) {
  auto characters = printable_characters(text.substr(0, 4 * excerpt_characters + 1));
  if (characters.size() > excerpt_characters) {
    characters.resize(excerpt_characters);
    characters.emplace_back("...");
  }
  return fmt::format("\"{}\"", fmt::join(characters, ""));
}

std::string member_of(const std::string& where, std::string_view key) {
  std::string pointer = where + '/';
  for (const char letter : key) {
    if (letter == '~' || letter == '/') {
      pointer += letter == '~' ? "~0" : "~1";
    } else {
      pointer += letter;
    }
  }
  return pointer;
}

}  // namespace qualify::campaign
