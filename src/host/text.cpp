#include "text.hpp"

#include <algorithm>

namespace qualify::host {
namespace {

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

std::vector<std::string> split(std::string_view text, char separator) {
  return split_at_any(text, {&separator, 1});
}

std::vector<std::string> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string> words = split_at_any(text, separators);
  std::erase(words, "");
  return words;
}

std::string trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(space) + 1));
}

bool is_listed(std::string_view word, std::string_view list) {
  const std::vector<std::string> entries = words_of(list);
  return std::ranges::find(entries, word) != entries.end();
}

}  // namespace qualify::host
