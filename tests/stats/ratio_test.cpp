#include "qualify/stats/ratio.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <vector>

#include "qualify/stats/sequential.hpp"

namespace qualify::stats {
namespace {

struct Trial {
  std::vector<double> candidate;
  std::vector<double> baseline;
};

// Speeds as a busy machine gives them: a slow drift that both sides feel, 5% noise on each request,
// and one request in ten slowed by up to a half.
Trial noisy_trial(std::mt19937_64& random, std::size_t cases, double true_ratio) {
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform;
  double drift = 0;
  const auto speed = [&] {
    drift = 0.99 * drift + 0.01 * normal(random);
    const double stall = uniform(random) < 0.1 ? 1 - uniform(random) / 2 : 1;
    return 100 * std::exp(drift + 0.05 * normal(random)) * stall;
  };
  Trial trial;
  for (std::size_t index = 0; index < cases; ++index) {
    const double first = speed();
    const double second = speed();
    trial.candidate.push_back(true_ratio * (index % 2 == 0 ? first : second));
    trial.baseline.push_back(index % 2 == 0 ? second : first);
  }
  return trial;
}

using Method = std::function<Bounds(const Trial&)>;

Bounds median_bounds(const Trial& trial) {
  return percentile_ratio(trial.candidate, trial.baseline, 50, 0.95);
}

Bounds mean_bounds(const Trial& trial) {
  const auto shares = [](const std::vector<double>& values) {
    std::vector<Share> result(values.size());
    std::ranges::transform(values, result.begin(), [](double value) { return Share{value}; });
    return result;
  };
  return quotient_ratio(shares(trial.candidate), shares(trial.baseline), 0.95);
}

// How often a gate of at least 0.9 passes.
double promoted(const Method& method, std::size_t cases, double true_ratio) {
  constexpr int trials = 2000;
  std::mt19937_64 random(cases);
  int passes = 0;
  for (int count = 0; count < trials; ++count) {
    passes += method(noisy_trial(random, cases, true_ratio)).lower.value_or(0) >= 0.9 ? 1 : 0;
  }
  return static_cast<double>(passes) / trials;
}

TEST(Ratio, ACandidateJustPastTheLimitRarelyPasses) {
  for (const std::size_t cases : {8, 20, 100}) {
    EXPECT_LE(promoted(median_bounds, cases, 0.898), 0.05) << cases;
    EXPECT_LE(promoted(mean_bounds, cases, 0.898), 0.05) << cases;
  }
}

TEST(Ratio, AnIdenticalCandidateClearsATenthAtTheDefaultSize) {
  EXPECT_GE(promoted(median_bounds, 100, 1), 0.95);
  EXPECT_GE(promoted(mean_bounds, 100, 1), 0.95);
}

TEST(Ratio, ThreeCasesDecideNothing) {
  const Trial trial{{200, 201, 202}, {100, 101, 102}};
  for (const Bounds& bounds : {median_bounds(trial), mean_bounds(trial)}) {
    EXPECT_FALSE(bounds.lower || bounds.upper);
  }
}

TEST(Ratio, SixCasesGiveTheirExtremes) {
  const Bounds bounds = median_bounds({{20, 21, 22, 23, 24, 25}, {10, 11, 12, 13, 14, 15}});
  EXPECT_DOUBLE_EQ(*bounds.lower, 20.0 / 15);
  EXPECT_DOUBLE_EQ(*bounds.upper, 25.0 / 10);
}

TEST(Ratio, AHundredCasesCannotBoundThe99thPercentile) {
  std::mt19937_64 random(1);
  const Trial trial = noisy_trial(random, 100, 1);
  EXPECT_FALSE(percentile_ratio(trial.candidate, trial.baseline, 99, 0.95).lower);
}

TEST(Ratio, EqualPassesProveOnlyWhatTheirNumberAllows) {
  EXPECT_EQ(pass_rate_ratio({.both = 30}, 0.95).lower, 0.904966);
  EXPECT_LT(pass_rate_ratio({.both = 10, .baseline_only = 20}, 0.95).upper.value(), 0.7);
  EXPECT_FALSE(pass_rate_ratio({.candidate_only = 5}, 0.95).lower);
}

TEST(Ratio, MoreDoubtNeverNarrowsTheBounds) {
  const auto bounds = [](int spread, int margin) {
    return widened({1 / (1 + spread / 100.0), 1 + spread / 100.0}, 1, margin / 100.0);
  };
  for (int spread = 0; spread < 300; ++spread) {
    for (int margin = 0; margin < 70; ++margin) {
      const Bounds narrow = bounds(spread, margin);
      for (const Bounds& wide : {bounds(spread + 1, margin), bounds(spread, margin + 1)}) {
        ASSERT_LE(wide.lower, narrow.lower) << spread << "%, with a margin of " << margin << "%";
        ASSERT_GE(wide.upper, narrow.upper) << spread << "%, with a margin of " << margin << "%";
      }
    }
  }
}

}  // namespace
}  // namespace qualify::stats
