// The policies on fixed masks.
#include "qualify/top_p/grade.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "fixtures.hpp"

namespace qualify::top_p::test {
namespace {

using Violations = std::vector<Violation>;

class OneRow {
 public:
  OneRow(std::vector<float> row, float p)
      : row_(std::move(row)),
        p_(p),
        order_(sorted_tokens(row_)),
        count_(reference(row_, p).count) {}

  // Counts from the reference's cut: 0 is the first token that it drops.
  Token at(int offset) const { return order_[count_ + offset]; }
  Tokens prefix(int surplus) const { return {order_.begin(), order_.begin() + count_ + surplus}; }

  RowGrade graded(const Tokens& stock, const Tokens& patch, const Criteria& criteria = {}) const {
    const std::array stock_rows = {summarize(row_, keeping(row_, stock))};
    const std::array patch_rows = {summarize(row_, keeping(row_, patch))};
    return grade(one_row(row_), {&p_, 1}, stock_rows, patch_rows, criteria).rows[0];
  }

 private:
  std::vector<float> row_;
  float p_;
  Tokens order_;
  std::uint32_t count_;
};

// The reference keeps exactly `count` of these.
OneRow equal_logits(std::size_t count) {
  return {std::vector<float>(2 * count, 0), 0.5F};
}

TEST(Policies, OneExtraTokenOnThePublishedRowFailsOnlyTheStrictOne) {
  const std::vector<Shape> before = {{131072, 4}, {131072, 64}, {154856, 4}};
  const Logits logits = generate_logits(58231, before, {154856, 64});
  const std::vector<float> p(64, 0.95F);
  const auto stock = run_kernel(kernels::Kernel::exact, logits, p).rows;
  auto patch = stock;
  patch[31].kept.through = 30317;

  const BatchGrade strict = grade(logits, p, stock, patch, {Policy::no_worse});
  EXPECT_FALSE(strict.passed());
  EXPECT_EQ(std::ranges::count_if(strict.rows, &RowGrade::passed), 63);
  const RowGrade& row = strict.rows[31];
  EXPECT_EQ(row.violations, (Violations{{Rule::worse_than_stock, 30317}}));
  EXPECT_EQ(row.reference.count, 114428);
  EXPECT_EQ(row.patch.count, 114429);
  EXPECT_TRUE(row.stock.exact());

  const BatchGrade upstream = grade(logits, p, stock, patch, {Policy::upstream});
  EXPECT_TRUE(upstream.passed());
  EXPECT_FALSE(upstream.rows[31].no_worse_than_stock);
  EXPECT_LE(upstream.stock_to_sort.value().largest_difference, 1);
}

TEST(Policies, AllowThreeTokensOrUnderHalfAPercent) {
  for (const auto& [policy, rule] : {std::pair(Policy::no_worse, Rule::count_tolerance),
                                     std::pair(Policy::upstream, Rule::sort_tolerance)}) {
    for (const auto& [count, allowed] : {std::pair(16, 3), std::pair(1024, 5)}) {
      const OneRow row = equal_logits(count);
      EXPECT_TRUE(row.graded(row.prefix(allowed), row.prefix(allowed), {policy}).passed());
      const RowGrade over = row.graded(row.prefix(allowed + 1), row.prefix(allowed + 1), {policy});
      ASSERT_EQ(over.violations.size(), 1);
      EXPECT_EQ(over.violations[0].rule, rule);
    }
  }
  const OneRow row = equal_logits(1000);
  EXPECT_FALSE(row.graded(row.prefix(5), row.prefix(5)).passed());  // exactly half a percent
}

TEST(Policies, UpstreamScalesItsLimitByTheLargestRowOfTheBatch) {
  Logits logits{{4096, 2}, std::vector<float>(8192, 0)};
  std::fill(logits.values.begin() + 32, logits.values.begin() + 4096, -inf);
  const std::array p = {0.5F, 0.5F};
  const std::array rows = {RowSummary{{15 + 10}}, RowSummary{{2047}}};
  const BatchGrade batch = grade(logits, p, rows, rows, {Policy::upstream});
  EXPECT_TRUE(batch.passed());
  EXPECT_FALSE(batch.rows[0].within_count_tolerance);
  EXPECT_EQ(batch.patch_to_sort.value().largest_difference, 10);
  EXPECT_EQ(batch.patch_to_sort.value().largest_sort_count, 2048);
}

TEST(Invariants, AMissBlocksThePatchButIsOnlyReportedOfStock) {
  const OneRow row(normal_row(5, 3000), 0.9F);
  const RowGrade mended = row.graded(row.prefix(-1), row.prefix(0));
  EXPECT_TRUE(mended.passed());
  EXPECT_TRUE(mended.preexisting_miss());
  EXPECT_EQ(row.graded(row.prefix(-2), row.prefix(-2), {Policy::upstream}).violations,
            (Violations{{Rule::patch_missed_reference, row.at(-2)}}));
}

TEST(Invariants, AGapBlocks) {
  const OneRow row(normal_row(5, 3000), 0.9F);
  Tokens skipping = row.prefix(0);
  skipping.push_back(row.at(1));
  for (const Policy policy : {Policy::no_worse, Policy::upstream, Policy::mass}) {
    EXPECT_EQ(row.graded(row.prefix(3), skipping, {policy, 1}).violations,
              (Violations{{Rule::patch_not_prefix, row.at(0)}}));
  }
}

TEST(Invariants, AlteredOutputAnEmptySetAndAnUncertifiedRowBlock) {
  const auto violations = [](const std::vector<float>& row, const RowSummary& both) {
    return grade(one_row(row), std::array{0.5F}, {&both, 1}, {&both, 1}, {Policy::mass, 1})
        .rows[0]
        .violations;
  };
  EXPECT_EQ(violations({2, 0}, {.kept = {0}, .first_altered = 1}),
            (Violations{{Rule::stock_altered_logit, 1}, {Rule::patch_altered_logit, 1}}));
  EXPECT_EQ(violations({2, 0}, {}), (Violations{{Rule::patch_kept_nothing}}));
  EXPECT_EQ(violations({0, 0, -50}, {{1}}), (Violations{{Rule::reference_uncertified}}));
  EXPECT_EQ(violations({0, NAN}, {{0}}), (Violations{{Rule::reference_uncertified}}));
  EXPECT_THROW(violations({2, 0}, {{2}}), std::invalid_argument);
  EXPECT_THROW(violations({2, 0}, {{0, {1, 1}}}), std::invalid_argument);
}

TEST(Policies, MassAcceptsAnyOrderAmongTiesAndBoundsTheRest) {
  const OneRow row({1, 0, 2, 1, 1}, 0.7F);  // keeps 2, 0 and 3
  const RowGrade swapped = row.graded({}, {2, 3, 4}, {Policy::mass, 0});
  EXPECT_TRUE(swapped.passed());
  EXPECT_EQ(swapped.patch.symmetric_difference(), 2);
  EXPECT_FALSE(row.graded({}, {2, 3, 4}, {Policy::no_worse}).passed());

  const double tie_mass = std::exp(1) / (1 + 3 * std::exp(1) + std::exp(2));
  EXPECT_TRUE(row.graded({}, {0, 2, 3, 4}, {Policy::mass, tie_mass + 1e-9}).passed());
  EXPECT_EQ(row.graded({}, {0, 2, 3, 4}, {Policy::mass, tie_mass - 1e-9}).violations,
            (Violations{{Rule::mass_tolerance, 4}}));
}

TEST(Deviation, CountsAnyMaskAsSetArithmeticDoes) {
  EXPECT_TRUE(rc::check([](const std::vector<std::uint8_t>& choices) {
    std::vector<float> logits = {0.5F};
    Tokens kept;
    for (const std::uint8_t choice : choices) {
      if (choice % 7 != 0) {
        kept.push_back(static_cast<Token>(logits.size()));
      }
      logits.push_back(static_cast<float>(choice % 5));
    }
    const OneRow row(logits, 0.8F);
    const Tokens expected = row.prefix(0);
    const auto shared = static_cast<std::size_t>(std::ranges::count_if(
        kept, [&](Token token) { return std::ranges::count(expected, token) > 0; }));
    const Deviation found = row.graded({}, kept).patch;
    RC_ASSERT(found.count == kept.size());
    RC_ASSERT(found.missing == expected.size() - shared);
    RC_ASSERT(found.extra == kept.size() - shared);
  }));
}

TEST(Float32Sort, DropsUpToOneMinusPAndAlwaysKeepsTheLast) {
  EXPECT_EQ(float32_sort_count(std::array{0.0F, 2.0F, -inf, 1.0F, -1.0F}, 0.8F), 2);
  EXPECT_EQ(float32_sort_count(std::array{7.0F, 7.0F, 7.0F, 7.0F}, 0.5F), 2);
  EXPECT_EQ(float32_sort_count(std::array{3.0F, 3.0F}, 1e-9F), 1);
}

TEST(Forced, NeedsStockToFailOnEveryRowAndThePatchOnNone) {
  Logits logits = generate_logits(1, {}, {8, 2});
  force(logits, forced_logits[0]);
  ASSERT_EQ(logits.row(1)[7], 1e9F);
  const RowSummary nothing;
  const RowSummary alone{{7}};
  const auto graded = [&](const RowSummary& stock, const RowSummary& patch) {
    const ForcedGrade result =
        grade_forced(logits, std::array{nothing, stock}, std::array{alone, patch});
    return std::pair(result.stock_survived_row.value_or(0), result.patch_failed_row.value_or(0));
  };
  EXPECT_EQ(graded(nothing, alone), std::pair(0U, 0U));
  EXPECT_EQ(graded(alone, nothing), std::pair(1U, 1U));
  EXPECT_EQ(graded({.first_altered = 0}, {.kept = {7}, .first_altered = 7}), std::pair(1U, 1U));
  EXPECT_EQ(graded(nothing, {{7, {0}}}), std::pair(0U, 1U));
}

TEST(Policies, AreFoundByName) {
  EXPECT_EQ(policy_named("upstream"), Policy::upstream);
  EXPECT_EQ(policy_named(name(Policy::mass)), Policy::mass);
  EXPECT_EQ(policy_named("strict"), std::nullopt);
  EXPECT_EQ(name(Rule::mass_tolerance), "mass_tolerance");
}

}  // namespace
}  // namespace qualify::top_p::test
