#include "qualify/stats/departures.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace qualify::stats {
namespace {

std::vector<Toss> all_marked(std::size_t count) {
  return std::vector<Toss>(count, {1.0 / 3, true});
}

TEST(Departures, TheChanceIsExact) {
  std::vector<Toss> tosses = all_marked(7);
  EXPECT_NEAR(departures({tosses}, 0.01).at(0).chance, std::pow(3, -7), 1e-15);
  tosses.push_back({2.0 / 3, false});
  EXPECT_NEAR(departures({tosses}, 0.01).at(0).chance, (1 + 14 * 2.0 / 3) * std::pow(3, -7), 1e-15);
}

TEST(Departures, OnlyGroupsThatCouldShowAnythingShareTheRisk) {
  std::vector<std::vector<Toss>> groups(100, all_marked(2));
  groups.push_back(all_marked(7));
  EXPECT_EQ(departures(groups, 0.001).at(0).group, 100);
  groups.insert(groups.end(), 3, std::vector<Toss>(20, {0.5, false}));
  EXPECT_TRUE(departures(groups, 0.001).empty());
}

TEST(Departures, ChanceAloneStaysWithinTheRisk) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): it must repeat
  int alarms = 0;
  for (int run = 0; run < 2000; ++run) {
    std::vector<std::vector<Toss>> groups(10);
    for (std::size_t toss = 0; toss < 300; ++toss) {
      groups[toss % 10].push_back({1.0 / 3, random() % 3 == 0});
    }
    alarms += departures(groups, 0.05).empty() ? 0 : 1;
  }
  EXPECT_GT(alarms, 10);
  EXPECT_LT(alarms, 100);
}

}  // namespace
}  // namespace qualify::stats
