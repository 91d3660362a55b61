#include "qualify/stats/departures.hpp"

#include <algorithm>

namespace qualify::stats {
namespace {

// Exact, and of sums and products alone, so that it is the same on every machine.
double chance_of_as_many(const std::vector<Toss>& tosses) {
  const auto marks = static_cast<std::size_t>(std::ranges::count(tosses, true, &Toss::marked));
  double mean = 0;
  double variance = 0;
  for (const Toss& toss : tosses) {
    mean += toss.chance;
    variance += toss.chance * (1 - toss.chance);
  }
  // Nothing within 1.5 standard deviations comes near any risk, and the sum is slow.
  if (const double excess = static_cast<double>(marks) - mean;
      excess <= 0 || excess * excess < 2.25 * variance) {
    return 1;
  }
  std::vector<double> at_least(marks + 1);
  at_least[0] = 1;
  for (const Toss& toss : tosses) {
    for (std::size_t count = marks; count > 0; --count) {
      at_least[count] = toss.chance * at_least[count - 1] + (1 - toss.chance) * at_least[count];
    }
  }
  return at_least[marks];
}

// Tarone's correction: a group too small ever to reach the level takes no share of the risk.
double level_for(const std::vector<std::vector<Toss>>& groups, double risk) {
  std::vector<double> least;
  for (const std::vector<Toss>& tosses : groups) {
    double product = 1;
    for (const Toss& toss : tosses) {
      product *= toss.chance;
    }
    least.push_back(product);
  }
  std::ranges::sort(least);
  std::size_t sharers = 1;
  while (sharers < least.size() && least[sharers] <= risk / static_cast<double>(sharers)) {
    ++sharers;
  }
  return risk / static_cast<double>(sharers);
}

}  // namespace

std::vector<Departure> departures(const std::vector<std::vector<Toss>>& groups, double risk) {
  const double level = level_for(groups, risk);
  std::vector<Departure> found;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    if (const double chance = chance_of_as_many(groups[group]); chance <= level) {
      found.push_back({group, chance});
    }
  }
  std::ranges::stable_sort(found, {}, &Departure::chance);
  return found;
}

}  // namespace qualify::stats
