#include <gtest/gtest.h>

#include "qualify/stats/sequential.hpp"
#include "simulated_rounds.hpp"

namespace qualify::steps {
namespace {

Measure rounds_of(std::size_t count, double value, std::vector<std::uint64_t> launches = {0}) {
  Samples samples;
  for (std::size_t round = 0; round < count; ++round) {
    samples[round] = {value};
  }
  return {.samples = std::make_shared<const Samples>(samples), .launches = std::move(launches)};
}

int passes_in_100(const SpeedWorld& world) {
  int passed = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    passed +=
        SimulatedRounds(world, speed_gate(0.9), seed).run().standing == Standing::passed ? 1 : 0;
  }
  return passed;
}

TEST(SignBet, NeedsTheKnownCountsOfWins) {
  for (const auto& [pairs, wins] : {std::pair(6, 7), {7, 7}, {12, 11}, {20, 16}, {100, 65}}) {
    EXPECT_EQ(stats::wins_needed(pairs, 0.95), wins) << pairs;
  }
  EXPECT_LT(stats::wins_needed(stats::most_sequential_pairs, 0.95), 560);
}

TEST(Rounds, NoNumberOfThemNarrowsTheMarginOfOneLaunch) {
  const RoundsEstimate found =
      estimate_rounds(speed_gate(0.9), rounds_of(200, 93), rounds_of(200, 100));
  EXPECT_EQ(found.standing, Standing::open);
  EXPECT_NEAR(found.bounds.lower.value_or(0), 0.93 * 0.945, 1e-9);
  EXPECT_EQ(rounds_to_settle(speed_gate(0.9), found), std::nullopt);
  EXPECT_TRUE(wants_another_launch(found, rounds_of(200, 93)));
}

TEST(Rounds, MoreLaunchesDo) {
  const std::vector<std::uint64_t> four = {0, 12, 24, 36};
  EXPECT_EQ(
      estimate_rounds(speed_gate(0.9), rounds_of(48, 94, four), rounds_of(48, 100, four)).standing,
      Standing::passed);
}

TEST(Rounds, LaunchesThatDisagreeWidenIt) {
  Samples samples;
  for (std::size_t round = 0; round < 36; ++round) {
    samples[round] = {round < 12 ? 80.0 : round < 24 ? 100.0 : 120.0};
  }
  const Measure ours{.samples = std::make_shared<const Samples>(samples), .launches = {0, 12, 24}};
  EXPECT_GT(estimate_rounds(speed_gate(0.9), ours, rounds_of(36, 100)).margin, 0.3);
}

TEST(Rounds, GoingSecondMayCostMoreThanTheLimit) {
  EXPECT_EQ(passes_in_100({.second_pace = 0.5}), 100);
  EXPECT_LE(passes_in_100({.ratio = 0.898, .second_pace = 0.5}), 5);
}

TEST(Rounds, AFloorHoldsAgainstNothingToo) {
  const campaign::Gate gate{.at_most = 2, .confidence = 0.95, .floor = 64};
  EXPECT_EQ(estimate_rounds(gate, rounds_of(7, 64), rounds_of(7, 0)).standing, Standing::passed);
  EXPECT_EQ(estimate_rounds(gate, rounds_of(7, 65), rounds_of(7, 0)).standing, Standing::failed);
  EXPECT_EQ(estimate_rounds(gate, rounds_of(7, 0), rounds_of(7, 500)).standing, Standing::passed);
}

TEST(Rounds, PassAnEqualCandidateAndSeldomOneUnderTheLimit) {
  EXPECT_GE(passes_in_100({}), 95);
  EXPECT_LE(passes_in_100({0.898, 0.05, 0.02, 1, false, true, 0.1}), 5);
}

}  // namespace
}  // namespace qualify::steps
