// Judges a stock and a patched kernel from the logits and their summaries alone.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "qualify/top_p/logits.hpp"
#include "qualify/top_p/reference.hpp"
#include "qualify/top_p/summary.hpp"

namespace qualify::top_p {

enum class Policy {
  no_worse,  // each row: near the reference's count, and no further from it than stock
  upstream,  // each batch: near the counts of a float32 sort
  mass,      // each row: near the reference in probability mass, with ties in any order
};

std::string_view name(Policy policy);
std::optional<Policy> policy_named(std::string_view name);

struct Criteria {
  Policy policy = Policy::no_worse;
  double mass_tolerance = 1e-4;  // used by Policy::mass
};

enum class Rule {
  reference_uncertified,
  stock_altered_logit,
  patch_altered_logit,
  patch_kept_nothing,
  patch_missed_reference,  // not asked by Policy::mass
  patch_not_prefix,        // Policy::mass allows any order among ties
  count_tolerance,         // Policy::no_worse
  worse_than_stock,        // Policy::no_worse
  sort_tolerance,          // Policy::upstream; marks the rows that put the batch over its limit
  mass_tolerance,          // Policy::mass
};

std::string_view name(Rule rule);
// A clause for a message, such as "the patch is further from the reference than stock".
std::string_view describe(Rule rule);

struct Violation {
  Rule rule;
  std::optional<Token> token;  // the first offender in the reference order, where there is one

  bool operator==(const Violation&) const = default;
};

// One kernel's row beside the reference. All zero where the reference refused the row.
struct Deviation {
  std::uint32_t count = 0;
  std::uint32_t missing = 0;  // in the reference's set only
  std::uint32_t extra = 0;    // in the kernel's set only
  double mass_error = 0;      // of missing and extra; a swap of tied tokens costs nothing
  std::optional<Token> first_missing;
  std::optional<Token> first_extra;
  std::optional<Token> first_gap;  // dropped, though a later token is kept
  bool gaps_are_ties = true;       // no dropped logit exceeds a kept one

  std::uint32_t symmetric_difference() const { return missing + extra; }
  bool exact() const { return symmetric_difference() == 0; }
};

struct RowGrade {
  Reference reference;
  Deviation stock;
  Deviation patch;
  // The two strict tests, reported under every policy.
  bool within_count_tolerance = false;
  bool no_worse_than_stock = false;
  std::optional<std::uint32_t> sort_count;  // under Policy::upstream
  std::vector<Violation> violations;        // what the policy blocks on

  bool passed() const { return violations.empty(); }
  // Stock drops a reference token. That is reported and never blocks.
  bool preexisting_miss() const { return stock.missing > 0; }
};

// A kernel's counts beside those of the float32 sort.
struct SortDistance {
  std::uint32_t largest_difference = 0;
  std::uint32_t largest_sort_count = 0;
  bool within_tolerance = false;
};

struct BatchGrade {
  std::vector<RowGrade> rows;
  std::optional<SortDistance> stock_to_sort;  // both under Policy::upstream
  std::optional<SortDistance> patch_to_sort;

  bool passed() const;
};

// `p`, `stock` and `patch` have one entry for each row. Throws std::invalid_argument if they do
// not, or if a summary names a token outside the vocabulary.
BatchGrade grade(const Logits& logits, std::span<const float> p, std::span<const RowSummary> stock,
                 std::span<const RowSummary> patch, const Criteria& criteria,
                 unsigned threads = all_cores);

// How many tokens the yardstick of Policy::upstream keeps: an ascending sort, then the softmax and
// its running sum in float32. The row must be one that the reference does not refuse.
std::uint32_t float32_sort_count(std::span<const float> row, float p);

// Forced cases: one token of every row gets a logit so large that it alone may be kept. A kernel
// whose threshold rounds to that logit masks the whole row.

// A logit bias of 1e9, at temperatures 1 and 0.6.
inline constexpr std::array<float, 2> forced_logits = {1e9F, static_cast<float>(1e9 / 0.6)};

Token forced_token(std::uint32_t vocabulary);

// Sets forced_token() of every row to `logit`.
void force(Logits& logits, float logit);

struct ForcedGrade {
  // The first row that stock did not turn wholly to -inf.
  std::optional<std::uint32_t> stock_survived_row;
  // The first row where the patch did not keep the forced token alone, bits unchanged.
  std::optional<std::uint32_t> patch_failed_row;

  bool stock_shows_defect() const { return !stock_survived_row; }
  bool patch_passed() const { return !patch_failed_row; }
};

// `forced` is the kernels' input. Throws std::invalid_argument as grade() does.
ForcedGrade grade_forced(const Logits& forced, std::span<const RowSummary> stock,
                         std::span<const RowSummary> patch);

}  // namespace qualify::top_p
