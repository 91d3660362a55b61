#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <utility>

#include "document.hpp"
#include "qualify/base/text.hpp"

namespace qualify::campaign {
namespace {

constexpr std::size_t max_complaints = 20;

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
  if (const Position* found = find_in(source_->keys, where)) {
    at(*found, problem, remedy);
  } else {
    at_value(where, problem, remedy);
  }
}

void Complaints::raise() const {
  if (!by_line_.empty()) {
    throw CampaignError(joined(mapped(by_line_, [](const auto& one) { return one.second; }), "\n"));
  }
}

std::string member_of(const std::string& where, std::string_view key) {
  return where + '/' +
         boost::replace_all_copy(boost::replace_all_copy(std::string(key), "~", "~0"), "/", "~1");
}

}  // namespace qualify::campaign
