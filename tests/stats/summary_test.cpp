#include "qualify/stats/summary.hpp"

#include <gtest/gtest.h>

#include "qualify/stats/distributions.hpp"

namespace qualify::stats {
namespace {

TEST(Summary, PercentilesAreNearestRank) {
  const std::vector<double> values = {40, 10, 30, 20};
  EXPECT_EQ(percentile(values, 50), 20);
  EXPECT_EQ(percentile(values, 51), 30);
  EXPECT_EQ(percentile(values, 99), 40);
  EXPECT_EQ(mean(values), 25);
}

TEST(Summary, NoSampleGivesNoFigure) {
  EXPECT_EQ(percentile({}, 50), std::nullopt);
  EXPECT_EQ(mean({}), std::nullopt);
}

TEST(Summary, AHighPercentileNeedsManySamples) {
  EXPECT_EQ(samples_to_support(50), 7);
  EXPECT_EQ(samples_to_support(99), 459);
}

TEST(Distributions, MatchPublishedTables) {
  EXPECT_EQ(rate_at_least(30, 30, 0.95), 0.904966);
  EXPECT_EQ(rate_at_most(0, 30, 0.95), 0.095034);
  EXPECT_NEAR(rate_at_least(8, 10, 0.975), 0.4439, 1e-4);
  EXPECT_NEAR(student_t_quantile(10, 0.95), 1.8125, 1e-4);
  EXPECT_EQ(fair_coin_tail(5, 5), 1.0 / 32);
}

}  // namespace
}  // namespace qualify::stats
