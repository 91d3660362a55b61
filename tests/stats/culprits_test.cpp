#include "qualify/stats/culprits.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>

namespace qualify::stats {
namespace {

using World = std::function<Trial(const Subset&)>;

struct Searched {
  Culprits found;
  std::size_t tries = 0;
};

Searched search_in(std::size_t changes, const World& world) {
  std::map<Subset, Trial> results;
  Culprits found;
  while ((found = find_culprits(changes, results)).next) {
    EXPECT_TRUE(results.emplace(*found.next, world(*found.next)).second);
  }
  return {found, results.size()};
}

World failing_with(const Subset& cause) {
  return [cause](const Subset& tried) {
    return std::ranges::includes(tried, cause) ? Trial::fails : Trial::passes;
  };
}

TEST(Culprits, OneAmongEightTakesAtMostFiveTriesWithItsControl) {
  for (std::size_t culprit = 0; culprit < 8; ++culprit) {
    const auto [found, tries] = search_in(8, failing_with({culprit}));
    EXPECT_EQ(found.causes, std::vector<Subset>{{culprit}});
    EXPECT_EQ(found.rest.size(), 7U);
    EXPECT_LE(tries, 5U);
  }
}

TEST(Culprits, AnySetThatFailsOnlyTogetherIsFound) {
  for (unsigned members = 1; members < 64; ++members) {
    Subset cause;
    for (std::size_t change = 0; change < 6; ++change) {
      if ((members >> change & 1U) != 0) {
        cause.insert(change);
      }
    }
    EXPECT_EQ(search_in(6, failing_with(cause)).found.causes, std::vector{cause});
  }
}

TEST(Culprits, AChangeThatOnlyLetsAHarmlessOneStartIsNotBlamed) {
  std::seed_seq seed{19};
  std::mt19937 random(seed);
  std::vector<std::size_t> order = {0, 1, 2, 3, 4, 5, 6, 7};
  for (int round = 0; round < 300; ++round) {
    std::ranges::shuffle(order, random);
    const std::size_t culprit = order[0];
    const std::size_t needy = order[round % 2];
    const std::size_t helper = order[2];
    const bool mutual = round % 4 > 1;
    const Searched searched = search_in(8, [&](const Subset& tried) {
      if (tried.contains(needy) != tried.contains(helper) && (mutual || tried.contains(needy))) {
        return Trial::does_not_start;
      }
      return failing_with({culprit})(tried);
    });
    const Subset expected = needy == culprit ? Subset{culprit, helper} : Subset{culprit};
    EXPECT_EQ(searched.found.causes, std::vector{expected}) << round;
  }
}

TEST(Culprits, AFailureThatComesAlwaysOrNeverHasNoCulprit) {
  EXPECT_EQ(search_in(8, failing_with({})).found.causes, std::vector<Subset>(1));
  EXPECT_TRUE(search_in(8, failing_with({9})).found.causes.empty());
}

}  // namespace
}  // namespace qualify::stats
