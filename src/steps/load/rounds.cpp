#include "qualify/steps/rounds.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "qualify/base/basics.hpp"
#include "qualify/stats/distributions.hpp"
#include "qualify/stats/sequential.hpp"
#include "qualify/stats/summary.hpp"

namespace qualify::steps {
namespace {

constexpr double ratio_to_nothing = 1e6;
constexpr std::size_t fewest_rounds_in_a_launch = 12;
constexpr std::size_t most_launches = 6;
constexpr std::size_t launches_for_a_spread = 3;

using ByLaunch = std::map<std::size_t, std::vector<double>>;

std::size_t launch_of(const Measure& measure, std::uint64_t round) {
  return std::ranges::upper_bound(measure.launches, round) - measure.launches.begin();
}

// 1 over their number, if the launches have equally many pairs.
double concentration(const ByLaunch& launches, std::size_t pairs) {
  double sum = 0;
  for (const auto& [launch, ratios] : launches) {
    const double share = static_cast<double>(ratios.size()) / static_cast<double>(pairs);
    sum += share * share;
  }
  return sum;
}

// Student's bound on the mean of the launches' medians, as a share of that mean.
double spread_between(const ByLaunch& launches, double confidence) {
  std::vector<double> medians;
  for (const auto& [launch, ratios] : launches) {
    if (ratios.size() >= fewest_rounds_in_a_launch / 2) {
      medians.push_back(*stats::percentile(ratios, 50));
    }
  }
  const double mean = stats::mean(medians).value_or(0);
  if (medians.size() < launches_for_a_spread || mean <= 0) {
    return 0;
  }
  double squares = 0;
  for (const double median : medians) {
    squares += (median / mean - 1) * (median / mean - 1);
  }
  const auto count = static_cast<double>(medians.size());
  return stats::student_t_quantile(medians.size() - 1, confidence) *
         std::sqrt(squares / (count - 1) / count);
}

double distance_between(double one, double other) {
  return std::max(one, other) > 0 ? 1 - std::min(one, other) / std::max(one, other) : 0;
}

struct Pair {
  std::uint64_t round = 0;
  double ours = 0;
  double theirs = 0;
};

// The profiles go first by turns. Where that decides more than the profile does, as when an engine
// spins on a shared core after its request, no number of rounds would settle a gate. Then a round
// of each order makes one pair. Nothing unless that is beyond doubt.
std::optional<std::vector<Pair>> with_the_order_cancelled(const std::vector<Pair>& pairs) {
  constexpr double beyond_doubt = 0.995;
  std::vector<Pair> couples;
  std::array<std::size_t, 2> higher{};  // by the round of a couple in which the ratio is
  for (std::size_t at = 1; at < std::min(pairs.size(), stats::most_sequential_pairs); ++at) {
    const Pair& even = pairs[at - 1];
    const Pair& odd = pairs[at];
    if (even.round % 2 == 0 && odd.round == even.round + 1) {
      couples.push_back({even.round, std::sqrt(std::abs(even.ours * odd.ours)),
                         std::sqrt(std::abs(even.theirs * odd.theirs))});
      higher[0] += even.ours * odd.theirs > odd.ours * even.theirs ? 1 : 0;
      higher[1] += even.ours * odd.theirs < odd.ours * even.theirs ? 1 : 0;
    }
  }
  return std::ranges::max(higher) >= stats::wins_needed(couples.size(), beyond_doubt)
             ? std::optional(couples)
             : std::nullopt;
}

}  // namespace

Standing standing_of(const campaign::Gate& gate, double ratio, const stats::Bounds& bounds) {
  const bool high_enough =
      !gate.at_least || (bounds.lower >= gate.at_least && ratio >= *gate.at_least);
  const bool low_enough =
      !gate.at_most || (bounds.upper && bounds.upper <= gate.at_most && ratio <= *gate.at_most);
  if (high_enough && low_enough) {
    return Standing::passed;
  }
  const bool too_low = gate.at_least && bounds.upper && bounds.upper < gate.at_least;
  const bool too_high = gate.at_most && bounds.lower > gate.at_most;
  return too_low || too_high ? Standing::failed : Standing::open;
}

RoundsEstimate estimate_rounds(const campaign::Gate& gate, const Measure& ours,
                               const Measure& theirs) {
  std::vector<Pair> pairs;
  for (const auto& [round, own] : *ours.samples) {
    if (const stats::Share* other = find_in(*theirs.samples, round)) {
      pairs.push_back({round, own.amount, other->amount});
    }
  }
  std::vector<double> ratios;
  ByLaunch by_ours;
  ByLaunch by_theirs;
  for (const Pair& pair : with_the_order_cancelled(pairs).value_or(pairs)) {
    const double ratio = std::abs(pair.ours - pair.theirs) <= gate.floor ? 1
                         : pair.theirs > 0                               ? pair.ours / pair.theirs
                                                                         : ratio_to_nothing;
    ratios.push_back(ratio);
    by_ours[launch_of(ours, pair.round)].push_back(ratio);
    by_theirs[launch_of(theirs, pair.round)].push_back(ratio);
  }
  RoundsEstimate estimate{pairs.size(), stats::percentile(ratios, 50).value_or(1),
                          stats::median_bounds(ratios, gate.confidence)};
  // Half of the noise is each side's, and shrinks with the root of its launches. The margin shrinks
  // by only the root of that, since each launch is one more chance to pass by luck.
  const double variance_left =
      (concentration(by_ours, ratios.size()) + concentration(by_theirs, ratios.size())) / 2;
  const double stated = gate.margin * std::sqrt(std::sqrt(variance_left));
  estimate.margin = std::max(stated, spread_between(by_ours, gate.confidence));
  estimate.bounds = stats::widened(estimate.sampled, estimate.ratio, estimate.margin);
  estimate.standing = standing_of(gate, estimate.ratio, estimate.bounds);
  return estimate;
}

// A bound's distance from the ratio shrinks with about the square root of the number of pairs.
std::optional<std::size_t> rounds_to_settle(const campaign::Gate& gate,
                                            const RoundsEstimate& estimate) {
  constexpr std::size_t usual_pairs = 15;
  double most = 1;
  for (const std::optional<double>& limit : {gate.at_least, gate.at_most}) {
    if (!limit) {
      continue;
    }
    const std::optional<double> bound =
        *limit < estimate.ratio ? estimate.sampled.lower : estimate.sampled.upper;
    if (!bound) {
      return std::max(usual_pairs, 2 * estimate.pairs) - estimate.pairs;
    }
    const double gap = distance_between(estimate.ratio, *limit);
    const double width = distance_between(estimate.ratio, *bound);
    if (gap <= estimate.margin) {
      return std::nullopt;
    }
    const double shrink = width * width / (gap * gap - estimate.margin * estimate.margin);
    most = std::max(most, static_cast<double>(estimate.pairs) * (shrink - 1));
  }
  return static_cast<std::size_t>(std::ceil(std::min(most, 1e6)));
}

bool equal_would_pass(const campaign::Gate& gate, const Samples& samples) {
  std::array<Samples, 2> halves;
  for (const auto& [round, sample] : samples) {
    halves.at(round % 2).emplace(round / 2, sample);
  }
  const auto half = [&](std::size_t which) {
    return Measure{.samples = std::make_shared<const Samples>(halves.at(which)), .launches = {0}};
  };
  return estimate_rounds(with_room_to_spare(gate), half(0), half(1)).standing == Standing::passed;
}

campaign::Gate with_room_to_spare(campaign::Gate gate) {
  gate.confidence = 1 - (1 - gate.confidence) / 3000;
  return gate;
}

bool wants_another_launch(const RoundsEstimate& estimate, const Measure& ours) {
  const stats::Bounds& sampled = estimate.sampled;
  return estimate.standing == Standing::open && sampled.lower && sampled.upper &&
         ours.launches.size() < most_launches &&
         ours.samples->rbegin()->first + 1 >= ours.launches.back() + fewest_rounds_in_a_launch &&
         distance_between(*sampled.lower, *sampled.upper) / 2 < estimate.margin;
}

}  // namespace qualify::steps
