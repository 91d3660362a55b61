#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <rapidcheck.h>

#include "cut.hpp"
#include "fixtures.hpp"
#include "qualify/top_p/grade.hpp"

namespace qualify::top_p::test {
namespace {

// The definition in 256 bits, which no rounding of a certified row can disturb.
std::uint32_t count_with_mpfr(std::span<const float> row, const Tokens& order, float p) {
  const auto add_weight = [&](Real& sum, Token token) {
    Real weight(double{row[token]} - row[order[0]]);
    mpfr_exp(*weight, *weight, MPFR_RNDN);
    mpfr_add(*sum, *sum, *weight, MPFR_RNDN);
  };
  Real target;
  for (const Token token : order) {
    add_weight(target, token);
  }
  mpfr_mul_d(*target, *target, p, MPFR_RNDN);
  std::uint32_t count = 0;
  for (Real reached; mpfr_less_p(*reached, *target) != 0;) {
    add_weight(reached, order[count++]);
  }
  return count;
}

std::uint32_t count_with_long_double(std::span<const float> row, const Tokens& order, float p) {
  std::vector<long double> running;
  long double total = 0;
  for (const Token token : order) {
    running.push_back(total += std::exp(double{row[token]} - row[order[0]]));
  }
  const auto last = std::lower_bound(running.begin(), running.end(), total * p);
  return static_cast<std::uint32_t>(last - running.begin() + 1);
}

int any_below(int limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, limit));
}

float any_of(std::initializer_list<float> choices) {
  return choices.begin()[any_below(static_cast<int>(choices.size()))];
}

// Flat to peaked, near zero or far from it, with ties from coarse rounding and masked tokens.
std::vector<float> any_row(int longest) {
  std::vector<float> row = normal_row(any_below(1 << 30), 1 + any_below(longest));
  const float spread = any_of({1e-4F, 0.3F, 1, 1, 4, 30});
  const float centre = any_of({0, 0, -20, 3e5F});
  const float grain = any_of({0x1p-30F, 0x1p-30F, 0x1p-7F, 1});
  const auto masked_in_eight = static_cast<std::size_t>(any_of({0, 0, 1, 7}));
  for (std::size_t i = 0; i < row.size(); ++i) {
    row[i] =
        7 - i % 8 < masked_in_eight ? -inf : centre + std::round(row[i] * spread / grain) * grain;
  }
  return row;
}

void check_against(decltype(count_with_mpfr) oracle, int longest) {
  const std::vector<float> row = any_row(longest);
  const float p = any_of({1e-9F, 0.1F, 0.5F, 0.9F, 0.95F, 0.999F, 0.99999994F});
  const Reference found = reference(row, p);
  RC_PRE(found.status != Status::ambiguous);
  RC_ASSERT(found.status == Status::certified);
  const Tokens order = sorted_tokens(row);
  RC_ASSERT(found.count == oracle(row, order, p));
  RC_ASSERT(found.last_token == order[found.count - 1]);

  const Cut sorted = sort_for_cut(row, found.maximum, p);
  RC_ASSERT(sorted.certified && sorted.last_token == found.last_token);
  const KernelRun exact = run_kernel(kernels::Kernel::exact, one_row(row), {&p, 1});
  RC_ASSERT(exact.rows[0] == summary_of(found));
}

TEST(Reference, AndTheExactKernelAgreeWithMpfr) {
  EXPECT_TRUE(rc::check([] { check_against(count_with_mpfr, 600); }));
}

TEST(Reference, AndTheExactKernelAgreeWithAPlainSortOnLongRows) {
  EXPECT_TRUE(rc::check([] { check_against(count_with_long_double, 25000); }));
}

TEST(Reference, WeightsKeepTheirErrorBound) {
  std::vector<float> logits(50000);
  for (std::size_t i = 0; i < logits.size(); ++i) {
    logits[i] = 3.25F - static_cast<float>(i) * 0.00097F;
  }
  const auto scale = WeightScale::for_row(logits[0], 1);
  std::vector<std::uint64_t> weights(logits.size() + vector_slack);
  weigh(logits, scale, weights.data());
  for (std::size_t i = 0; i < logits.size(); ++i) {
    const double truth = std::ldexp(std::exp(double{logits[i]} - logits[0]), scale.bits);
    ASSERT_NEAR(static_cast<double>(weights[i]), truth,
                0.5 + std::ldexp(truth, -weight_accuracy_bits));
  }
}

TEST(Reference, SurvivesARowThatFoolsItsSample) {
  for (const float shift : {-1.5F, 1.5F}) {
    std::vector<float> row = normal_row(3, 40000);
    for (std::size_t i = 0; i < row.size(); i += 31) {
      row[i] += shift;
    }
    const Reference found = reference(row, 0.95F);
    const Band guess = bracket_cut(row, found.maximum, 0.95F);
    ASSERT_FALSE(row[found.last_token] >= guess.low && row[found.last_token] <= guess.high);
    EXPECT_EQ(found.count, count_with_long_double(row, sorted_tokens(row), 0.95F));
  }
}

// With p = 1/2 the first token misses the target by a quarter of the last token's weight, as a
// share of the total. That share is 2^-44 at a logit of -29.11.
TEST(Reference, CertifiesJustOutsideTheBandAndNotInside) {
  const Reference outside = reference(std::array{0.0F, 0.0F, -29.1F}, 0.5F);
  EXPECT_EQ(outside.status, Status::certified);
  EXPECT_EQ(outside.count, 2);
  EXPECT_EQ(reference(std::array{0.0F, 0.0F, -29.12F}, 0.5F).status, Status::ambiguous);
  EXPECT_EQ(reference(std::array{0.0F, 0.0F, -745.0F}, 0.5F).count, 2);  // the least subnormal
  EXPECT_EQ(reference(std::array{0.0F, 0.0F, -746.0F}, 0.5F).count, 1);
}

TEST(Reference, RefusesInOrderWhereverTheBadLogitIs) {
  for (std::size_t at = 0; at < 70; ++at) {
    std::vector<float> row(70, -inf);
    EXPECT_EQ(reference(row, 1).status, Status::no_finite_logit);
    row[69 - at] = inf;
    EXPECT_EQ(reference(row, 1).status, Status::positive_infinity);
    row[at] = -std::nanf("");
    EXPECT_EQ(reference(row, 1).status, Status::nan_logit);
    EXPECT_EQ(reference(row, -1).status, Status::invalid_p);
  }
}

TEST(Reference, DoesNotOverflowOnAMillionEqualLogits) {
  const Reference found = reference(std::vector<float>(1 << 20, 2), 0.75F);
  EXPECT_EQ(found, (Reference{Status::certified, 3 << 18, (3 << 18) - 1, 1 << 20, 2}));
}

TEST(VectorTargets, GiveTheSameBits) {
  const std::vector<float> p = {0.01F, 0.5F, 0.95F, 0.9999F, 1};
  const auto compute = [&] {
    const Logits logits = generate_logits(99, {}, {50021, 5});
    std::vector<float> with_nan = logits.values;
    with_nan[1234] = std::nanf("");
    return std::tuple(logits.values, reference(logits, p), reference(with_nan, 0.5F),
                      float32_sort_count(logits.row(0), 0.95F), summarize(logits, with_nan));
  };
  const auto expected = compute();
  const auto targets = hwy::SupportedAndGeneratedTargets();
  ASSERT_FALSE(targets.empty());
  for (const auto target : targets) {
    hwy::SetSupportedTargetsForTest(target);
    hwy::GetChosenTarget().Update(target);
    EXPECT_TRUE(compute() == expected) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace qualify::top_p::test
