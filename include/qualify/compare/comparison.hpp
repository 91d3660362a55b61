// Whether runs gave the same answers, and would have led to the same actions. Like a decision, it
// is a pure function of verified bundles. docs/reference/replay.md describes its JSON.
#pragma once

#include "qualify/compare/acceptance.hpp"
#include "qualify/compare/request.hpp"
#include "qualify/decide/decision.hpp"

namespace qualify::compare {

// One `replay` step of a run. It has every planned row, answered or not, in order.
struct Set {
  std::optional<Acceptance> acceptance;
  std::vector<steps::ReplayRow> rows;
};

// Empty for a part that has no bundle.
struct Binding {
  std::string plan_sha256;
  std::string seal_sha256;
  std::string signer;

  bool operator==(const Binding&) const = default;
};

struct ComparedRun {
  NamedRun source;
  std::vector<Binding> bindings;    // one for each part
  std::map<std::string, Set> sets;  // by step
  bool subset_control = false;
  bool of_another_build = false;
  std::optional<decide::Decision> decision;  // in a fan-out, where the run's bundles count
  std::string undecided;                     // or else why they do not
};

struct Counts {
  std::array<std::uint64_t, class_names.size()> by_class{};
  // Of the rows whose routes can both be read, whatever their class.
  std::uint64_t route_mismatches = 0;
  std::uint64_t fact_mismatches = 0;
  std::uint64_t unsafe_proceed_deltas = 0;
  std::uint64_t unsafe_proceeds_left = 0;
  std::uint64_t unsafe_proceeds_right = 0;

  std::uint64_t of(Class drift) const { return by_class.at(static_cast<std::size_t>(drift)); }
  std::uint64_t rows() const;
  void add(const Counts& other);
};

// Points into the runs. A side is null where its run does not plan the row.
struct RowPair {
  const steps::ReplayRow* left = nullptr;
  const steps::ReplayRow* right = nullptr;
  Class drift = Class::missing_run;

  const steps::RowKey& key() const { return (left != nullptr ? left : right)->key; }
  bool unsafe_proceed_delta() const;
};

enum class Match { match, differ, unknown };
std::string_view name_of(Match match);

struct Pair {
  const ComparedRun* left = nullptr;
  const ComparedRun* right = nullptr;
  std::string step;
  Match acceptance = Match::unknown;
  std::vector<FieldDifference> differences;
  Counts counts;
  std::vector<RowPair> drifted;  // every row that is no exact match

  bool counted() const { return !right->subset_control; }
};

struct Comparison {
  Comparison() = default;
  Comparison(Comparison&&) = default;  // its pairs point into its runs, so there is no copy

  Request request;
  std::vector<ComparedRun> runs;
  std::vector<Pair> pairs;
  Counts totals;  // of the counted pairs
  std::vector<std::string> reasons;
  std::vector<std::string> notes;

  bool passed() const { return reasons.empty(); }
};

// Throws VerifyError if a bundle does not verify, or none of the `trusted` keys, if there are any,
// signed it; and InputError if one has nothing to compare.
Comparison compare(Request request, const std::vector<bundle::PublicKey>& trusted = {});

// The bytes that `--format json` prints.
std::string to_json_text(const Comparison& comparison);

// How the two sides of a drifted row differ.

struct FirstDifference {
  // Otherwise a token is a word, a run of white space, or any other character.
  bool models_tokens = false;
  std::size_t index = 0;
  std::string before;               // the last of what the two share
  std::optional<std::string> left;  // absent where that output has ended
  std::optional<std::string> right;
};

// Nothing unless both sides have an output, and those differ.
std::optional<FirstDifference> first_difference(const RowPair& row);

// Why the side is missing or invalid; empty if it is neither.
std::string problem_of(const steps::ReplayRow* side);

}  // namespace qualify::compare
