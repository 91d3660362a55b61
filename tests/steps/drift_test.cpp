#include <gmock/gmock.h>

#include <cmath>

#include "grading/token_drift.hpp"
#include "load/trends.hpp"
#include "qualify/base/basics.hpp"

namespace qualify::steps {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// The first is the chosen one.
protocol::TokenLogprobs position(const std::vector<std::pair<std::string, double>>& chances) {
  protocol::TokenLogprobs made;
  for (const auto& [token, probability] : chances) {
    made.top.push_back({token, std::log(probability)});
  }
  made.chosen = made.top.front();
  return made;
}

TEST(Divergence, IsKlOverTheListedTokensAndTheRest) {
  const auto reference = position({{"a", 0.6}, {"b", 0.3}});
  EXPECT_EQ(top_k_divergence(reference, reference), 0);
  EXPECT_NEAR(top_k_divergence(reference, position({{"b", 0.5}, {"a", 0.3}})),
              0.6 * std::log(2) + 0.3 * std::log(0.6) + 0.1 * std::log(0.5), 1e-6);
  EXPECT_GT(top_k_divergence(reference, position({{"x", 0.6}, {"y", 0.3}})), 1);
}

TEST(Drift, StopsAtTheFirstTokenThatDiffers) {
  const auto sure = position({{"a", 0.9}, {"b", 0.05}});
  const auto tie = position({{"a", 0.46}, {"b", 0.45}});
  const auto other = position({{"b", 0.46}, {"a", 0.45}});
  Drift drift;
  drift.add({{sure, tie, sure}}, {{sure, other, other}});
  EXPECT_EQ(std::tuple(drift.positions, drift.flips, drift.clear_flips), std::tuple(2, 1, 0));
  drift.add({{sure}}, {{other}});
  EXPECT_EQ(std::tuple(drift.positions, drift.flips, drift.clear_flips), std::tuple(3, 2, 1));
}

TEST(Drift, NoticesTextThatTheLogprobsDoNotShow) {
  const auto sure = position({{"a", 0.9}});
  Drift drift;
  drift.add({{sure, sure}, "aa"}, {{sure}, "a"});
  EXPECT_EQ(drift.flips, 0);
  drift.add({{sure, sure}, "aa"}, {{sure}, "a", true});
  drift.add({{sure}, "a"}, {{sure}, "b"});
  EXPECT_EQ(drift.flips, 2);
}

TEST(Drift, GoesOnFromTheReferencesPrefix) {
  const auto sure = position({{"a", 0.9}, {"b", 0.05}});
  const auto other = position({{"b", 0.9}, {"a", 0.05}});
  const GreedyReply reference{{sure, sure, sure, sure}};
  Drift drift;
  EXPECT_THAT(drift.add(reference, {{other, other, other, other}}), ElementsAre(0));
  EXPECT_THAT(drift.add_continuation(reference, 1, {{sure, other, other}}), ElementsAre(1, 2));
  EXPECT_EQ(std::tuple(drift.positions, drift.flips, drift.changed_replies), std::tuple(3, 2, 1));
}

TEST(Drift, CountsWordsWhereThereAreNoLogprobs) {
  Drift drift;
  drift.add_words({.text = "one two three"}, {.text = "one two thr"});
  EXPECT_EQ(std::tuple(drift.positions, drift.flips), std::tuple(2, 0));
  drift.add_words({.text = "one two three"}, {.text = "one to three"});
  EXPECT_EQ(std::tuple(drift.positions, drift.flips), std::tuple(4, 1));
}

TEST(Drift, LimitsWidenWithTheIncumbentsOwnNoiseAndWithKnownDrift) {
  const auto missed = [](std::vector<DriftTest> tests) {
    std::erase_if(tests, [](const DriftTest& test) { return !test.missed; });
    return mapped(tests, [](const DriftTest& test) -> std::string { return test.metric; });
  };
  const Drift drift{.replies = 10, .positions = 100, .flips = 3, .divergences = {0.03}};
  const Drift quiet{.replies = 10, .positions = 100, .divergences = {0}};
  EXPECT_THAT(missed(test_drift(drift, quiet)), ElementsAre("divergence"));
  EXPECT_THAT(missed(test_drift(drift, drift)), IsEmpty());
  EXPECT_THAT(missed(test_drift(drift, quiet, drift)), IsEmpty());
}

TEST(LatencyTrend, KeepsABoundedSampleOfALongRun) {
  constexpr int requests = 50'000;
  LatencyTrend trend;
  for (int number = 0; number < requests; ++number) {
    const double progress = static_cast<double>(number) / requests;
    trend.add(number, number % 5, progress, {{"e2e_ms", progress < 0.5 ? 10 : 30}});
  }
  EXPECT_EQ(trend.change_ms()->ratio(), 3);
  EXPECT_LE(trend.timings().values("e2e_ms").size(), 4096);
}

}  // namespace
}  // namespace qualify::steps
