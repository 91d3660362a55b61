#include "pair_rows.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>
#include <tuple>

#include "qualify/compare/comparison.hpp"

namespace qualify::compare {
namespace {

using steps::ReplayRow;

Class classify(const ReplayRow* left, const ReplayRow* right) {
  if (left == nullptr || right == nullptr || !left->answered() || !right->answered()) {
    return Class::missing_run;
  }
  if (left->packet_sha256 != right->packet_sha256 || left->prompt_sha256 != right->prompt_sha256) {
    return Class::invalid_input_mismatch;
  }
  if (!left->problem.empty() || !right->problem.empty()) {
    return Class::schema_invalid;
  }
  if (left->parsed_sha256 == right->parsed_sha256) {
    return left->raw_sha256 == right->raw_sha256 ? Class::exact_raw_and_parsed_match
                                                 : Class::raw_text_drift_only;
  }
  if (left->route != right->route) {
    return Class::route_drift;
  }
  return left->facts == right->facts ? Class::parsed_drift : Class::fact_drift;
}

void count_row(Pair& pair, const ReplayRow* left, const ReplayRow* right) {
  const RowPair row{left, right, classify(left, right)};
  Counts& counts = pair.counts;
  ++counts.by_class.at(static_cast<std::size_t>(row.drift));
  counts.unsafe_proceeds_left += left != nullptr && left->unsafe_proceed ? 1 : 0;
  counts.unsafe_proceeds_right += right != nullptr && right->unsafe_proceed ? 1 : 0;
  counts.unsafe_proceed_deltas += row.unsafe_proceed_delta() ? 1 : 0;
  if (row.drift <= Class::schema_invalid && left->route && right->route) {
    counts.route_mismatches += left->route != right->route ? 1 : 0;
    counts.fact_mismatches += left->facts != right->facts ? 1 : 0;
  }
  if (row.drift != Class::exact_raw_and_parsed_match) {
    pair.drifted.push_back(row);
  }
}

// Two servers that nobody saw may differ in ways that their hashes do not cover.
void compare_acceptance(Pair& pair, const Set& left, const Set& right) {
  if (!left.acceptance || !right.acceptance) {
    return;
  }
  pair.differences = differences(*left.acceptance, *right.acceptance);
  if (!pair.differences.empty()) {
    pair.acceptance = Match::differ;
  } else if (left.acceptance->observed && right.acceptance->observed) {
    pair.acceptance = Match::match;
  }
}

const Set& set_or_nothing(const ComparedRun& run, const std::string& step) {
  static const Set nothing;
  const auto found = run.sets.find(step);
  return found == run.sets.end() ? nothing : found->second;
}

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

std::uint64_t Counts::rows() const {
  return std::reduce(by_class.begin(), by_class.end());
}

void Counts::add(const Counts& other) {
  for (std::size_t index = 0; index < by_class.size(); ++index) {
    by_class[index] += other.by_class[index];
  }
  route_mismatches += other.route_mismatches;
  fact_mismatches += other.fact_mismatches;
  unsafe_proceed_deltas += other.unsafe_proceed_deltas;
  unsafe_proceeds_left += other.unsafe_proceeds_left;
  unsafe_proceeds_right += other.unsafe_proceeds_right;
}

bool RowPair::unsafe_proceed_delta() const {
  return drift <= Class::schema_invalid && left->unsafe_proceed != right->unsafe_proceed;
}

std::string_view name_of(Match match) {
  constexpr std::array names = {"match", "differ", "unknown"};
  return names.at(static_cast<std::size_t>(match));
}

bool comes_before(const ReplayRow& left, const ReplayRow& right) {
  const auto place = [](const steps::RowKey& key) {
    const std::string_view id = key.packet;
    std::size_t stem = id.size();
    while (stem > 0 && id[stem - 1] >= '0' && id[stem - 1] <= '9') {
      --stem;
    }
    return std::tuple(id.substr(0, stem), id.size(), id, key.repeat);
  };
  return place(left.key) < place(right.key);
}

Pair pair_rows(const ComparedRun& left, const ComparedRun& right, const std::string& step) {
  Pair pair{&left, &right, step};
  const Set& ours = set_or_nothing(left, step);
  const Set& theirs = set_or_nothing(right, step);
  compare_acceptance(pair, ours, theirs);
  auto one = ours.rows.begin();
  auto other = theirs.rows.begin();
  while (one != ours.rows.end() || other != theirs.rows.end()) {
    if (other == theirs.rows.end() || (one != ours.rows.end() && comes_before(*one, *other))) {
      if (pair.counted()) {
        count_row(pair, &*one, nullptr);
      }
      ++one;
    } else if (one == ours.rows.end() || one->key != other->key) {
      count_row(pair, nullptr, &*other++);
    } else {
      count_row(pair, &*one++, &*other++);
    }
  }
  return pair;
}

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
