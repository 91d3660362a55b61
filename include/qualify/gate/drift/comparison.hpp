// Whether runs gave the same answers, and would have led to the same actions. Like a decision, it
// is a pure function of verified bundles. docs/replay.md describes its JSON.
#pragma once

#include "qualify/gate/decision.hpp"
#include "qualify/gate/drift/acceptance.hpp"
#include "qualify/gate/drift/request.hpp"

namespace qualify::gate::drift {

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
  Source source;
  std::vector<Binding> bindings;    // one for each part
  std::map<std::string, Set> sets;  // by step
  bool subset_control = false;
  std::optional<Decision> decision;  // in a fan-out, where the run's bundles count
  std::string undecided;             // or else why they do not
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
Comparison compare(Request request, const std::vector<evidence::PublicKey>& trusted = {});

// The bytes that `--format json` prints.
std::string to_json_text(const Comparison& comparison);

}  // namespace qualify::gate::drift
