#include <algorithm>
#include <nlohmann/json.hpp>

#include "qualify/compare/comparison.hpp"

namespace qualify::compare {
namespace {

using Tokens = std::vector<std::string>;

constexpr std::ptrdiff_t context_tokens = 8;

// A byte past ASCII counts as a letter, so no character is cut in two.
Tokens words_of_output(std::string_view text) {
  enum class Sort { letter, space, other };
  const auto sort_of = [](unsigned char byte) {
    if (byte >= 0x80 || std::isalnum(byte) != 0 || byte == '_') {
      return Sort::letter;
    }
    return std::isspace(byte) != 0 ? Sort::space : Sort::other;
  };
  Tokens tokens;
  Sort last = Sort::other;
  for (const char byte : text) {
    const Sort sort = sort_of(byte);
    if (sort != last || sort == Sort::other) {
      tokens.emplace_back();
    }
    tokens.back() += byte;
    last = sort;
  }
  return tokens;
}

FirstDifference difference_of(const Tokens& left, const Tokens& right, bool models_tokens) {
  const auto [ours, theirs] = std::ranges::mismatch(left, right);
  FirstDifference difference{models_tokens, static_cast<std::size_t>(ours - left.begin())};
  for (auto token = ours - std::min(context_tokens, ours - left.begin()); token != ours; ++token) {
    difference.before += *token;
  }
  difference.left = ours == left.end() ? std::nullopt : std::optional(*ours);
  difference.right = theirs == right.end() ? std::nullopt : std::optional(*theirs);
  return difference;
}

}  // namespace

std::optional<FirstDifference> first_difference(const RowPair& row) {
  if (row.drift > Class::schema_invalid || row.left->output == row.right->output) {
    return std::nullopt;
  }
  if (!row.left->tokens.empty() && !row.right->tokens.empty() &&
      row.left->tokens != row.right->tokens) {
    return difference_of(parse_json(row.left->tokens), parse_json(row.right->tokens), true);
  }
  return difference_of(words_of_output(row.left->output), words_of_output(row.right->output),
                       false);
}

std::string problem_of(const steps::ReplayRow* side) {
  return side == nullptr ? "its plan has no such row" : side->problem;
}

}  // namespace qualify::compare
