#include <gtest/gtest.h>

#include "simulated_sampler.hpp"

namespace qualify::steps {
namespace {

Draws drawn(const Sampling& asked, SamplerFlaws flaws, std::size_t count, unsigned seed = 1) {
  Draws draws(asked);
  SimulatedSampler(flaws, seed).draw(draws, count);
  return draws;
}

// The first is the chosen one.
Count outside_of(const Sampling& asked, double chosen, const std::vector<double>& listed) {
  protocol::TokenLogprobs position{{"", std::log(chosen)}};
  for (const double probability : listed) {
    position.top.push_back({"", std::log(probability)});
  }
  Draws draws(asked);
  draws.add(position);
  return draws.outside();
}

TEST(Draws, KeepsTheTokenThatCrossesPAndNoneAfterIt) {
  const Sampling asked{.top_p = 0.6};
  EXPECT_EQ(outside_of(asked, 0.2, {0.5, 0.2, 0.1, 0.05}).hits, 0);
  EXPECT_EQ(outside_of(asked, 0.1, {0.5, 0.2, 0.1, 0.05}).hits, 1);
  EXPECT_EQ(outside_of(asked, 0.001, {0.05, 0.5, 0.2, 0.1}).hits, 1) << "unlisted, in any order";
}

TEST(Draws, BlamesNoTokenThatRoundingOrATieCouldHaveKept) {
  const Sampling asked{.top_p = 0.6};
  EXPECT_EQ(outside_of(asked, 0.1, {0.4, 0.2001, 0.1, 0.05}).hits, 0);
  EXPECT_EQ(outside_of(asked, 0.2, {0.5, 0.2, 0.2, 0.05}).hits, 0);
  EXPECT_EQ(outside_of(asked, 0.001, {0.2, 0.1, 0.1}).trials, 0) << "the cut is not among them";
  EXPECT_EQ(outside_of({0}, 0.399, {0.4, 0.399, 0.1}).hits, 0);
  EXPECT_EQ(outside_of({0}, 0.3, {0.4, 0.3, 0.1}).hits, 1);
}

TEST(Draws, EstimatesTheTemperature) {
  EXPECT_NEAR(drawn({0.4}, {}, 1000).temperature(), 0.4, 0.04);
  EXPECT_NEAR(drawn({0.4}, {.ignores_temperature = true}, 1000).temperature(), 1, 0.08);
}

TEST(Audit, NamesEachFlaw) {
  const auto flaw_of = [](const Sampling& asked, SamplerFlaws flaws) {
    return audit(drawn(asked, flaws, draws_for_a_verdict), nullptr).flaw;
  };
  EXPECT_EQ(flaw_of({0.4}, {.ignores_temperature = true}), Flaw::temperature);
  EXPECT_EQ(flaw_of({.top_p = 0.6}, {.drops_last_token = true}), Flaw::edge);
  for (const Sampling& asked : {Sampling{.top_p = 0.6}, {.top_k = 3}, {.min_p = 0.3}}) {
    EXPECT_EQ(flaw_of(asked, {.ignores_cut = true}), Flaw::outside);
    EXPECT_EQ(flaw_of(asked, {}), std::nullopt);
  }
}

TEST(Audit, PassesAFlawThatTheIncumbentShares) {
  for (const auto& [asked, flaws] :
       {std::pair(Sampling{0.4}, SamplerFlaws{.ignores_temperature = true}),
        {{.top_p = 0.6}, {.ignores_cut = true}},
        {{.top_p = 0.6}, {.drops_last_token = true}}}) {
    const Draws ours = drawn(asked, flaws, draws_for_a_verdict);
    const Draws flawed = drawn(asked, flaws, draws_for_a_verdict, 2);
    const Draws right = drawn(asked, {}, draws_for_a_verdict, 2);
    EXPECT_EQ(audit(ours, &flawed).flaw, std::nullopt);
    EXPECT_NE(audit(ours, &right).flaw, std::nullopt);
  }
}

TEST(Audit, HoldsTheDefaultsToTheIncumbents) {
  const Sampling unset{std::nullopt};
  EXPECT_GT(draws_to_a_flaw(unset, {.temperature_factor = 0.4}, 64, 1), 0);
  for (unsigned seed = 0; seed < 20; ++seed) {
    EXPECT_EQ(draws_to_a_flaw(unset, {}, 64, seed), 0);
  }
}

}  // namespace
}  // namespace qualify::steps
