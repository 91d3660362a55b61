#include "qualify/stats/ratio.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "qualify/stats/distributions.hpp"
#include "qualify/stats/summary.hpp"

namespace qualify::stats {
namespace {

struct Ranked {
  std::vector<double> sorted;
  std::vector<std::size_t> rank;  // of each case, from 0
};

Ranked ranked(std::span<const double> values) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return values[index]; });
  Ranked result{{}, std::vector<std::size_t>(values.size())};
  for (const std::size_t index : order) {
    result.rank[index] = result.sorted.size();
    result.sorted.push_back(values[index]);
  }
  return result;
}

// Scale `top` down by the true ratio, pool it with `bottom`, and call a value low if it is under
// the pooled percentile. Among the cases that are low on one side only, either side is then as
// likely. The bound is the largest scale at which the sign test still finds `bottom` low too often.
std::optional<double> lowest_ratio(const Ranked& top, const Ranked& bottom, int percent,
                                   double confidence) {
  const std::size_t count = top.sorted.size();
  const std::size_t rank = nearest_rank(count, percent);
  for (std::size_t shift = 1; shift <= rank && rank + shift <= count; ++shift) {
    std::size_t low_on_top_only = 0;
    for (std::size_t index = 0; index < count; ++index) {
      if (top.rank[index] < rank - shift && bottom.rank[index] >= rank + shift) {
        ++low_on_top_only;
      }
    }
    const std::size_t low_on_bottom_only = low_on_top_only + 2 * shift;
    if (fair_coin_tail(low_on_bottom_only, low_on_bottom_only + low_on_top_only) <=
        1 - confidence) {
      const double divisor = bottom.sorted[rank + shift - 1];
      return divisor > 0 ? std::optional(top.sorted[rank - shift] / divisor) : std::nullopt;
    }
  }
  return std::nullopt;
}

std::optional<double> inverse(std::optional<double> value) {
  return value && *value > 0 ? std::optional(1 / *value) : std::nullopt;
}

Share mean_share(std::span<const Share> shares) {
  Share total{0, 0};
  for (const Share& share : shares) {
    total.amount += share.amount;
    total.weight += share.weight;
  }
  const auto count = static_cast<double>(shares.size());
  return {total.amount / count, total.weight / count};
}

// How far one case pulls the logarithm of the quotient.
double influence(const Share& share, const Share& mean) {
  return share.amount / mean.amount - share.weight / mean.weight;
}

}  // namespace

Bounds percentile_ratio(std::span<const double> candidate, std::span<const double> baseline,
                        int percent, double confidence) {
  const Ranked ours = ranked(candidate);
  const Ranked theirs = ranked(baseline);
  return {lowest_ratio(ours, theirs, percent, confidence),
          inverse(lowest_ratio(theirs, ours, percent, confidence))};
}

Bounds quotient_ratio(std::span<const Share> candidate, std::span<const Share> baseline,
                      double confidence) {
  if (candidate.size() < fewest_for_quotient) {
    return {};
  }
  const Share ours = mean_share(candidate);
  const Share theirs = mean_share(baseline);
  if (std::min({ours.amount, ours.weight, theirs.amount, theirs.weight}) <= 0) {
    return {};
  }
  double squares = 0;
  for (std::size_t index = 0; index < candidate.size(); ++index) {
    const double pull = influence(candidate[index], ours) - influence(baseline[index], theirs);
    squares += pull * pull;
  }
  const auto count = static_cast<double>(candidate.size());
  const double margin = student_t_quantile(candidate.size() - 1, confidence) *
                        std::sqrt(squares / (count - 1) / count);
  if (margin >= 1) {
    return {};
  }
  // 1 - margin stands in for exp(-margin): a little wider, and the same bits on every machine.
  const double ratio = (ours.amount / ours.weight) / (theirs.amount / theirs.weight);
  return {ratio * (1 - margin), ratio / (1 - margin)};
}

// The ratio of the two rates is P(candidate passes | baseline does) over P(baseline passes |
// candidate does), and each of those has an exact bound.
Bounds pass_rate_ratio(PairedPasses passes, double confidence) {
  const std::size_t baseline = passes.both + passes.baseline_only;
  const std::size_t candidate = passes.both + passes.candidate_only;
  const auto lowest = [&](std::size_t top, std::size_t bottom) {
    return rate_at_least(passes.both, bottom, confidence) /
           rate_at_most(passes.both, top, confidence);
  };
  if (baseline == 0) {
    return {};
  }
  if (candidate == 0) {
    return {0.0, std::nullopt};
  }
  return {lowest(candidate, baseline), inverse(lowest(baseline, candidate))};
}

}  // namespace qualify::stats
