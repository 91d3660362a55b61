#include "qualify/stats/sequential.hpp"

#include <algorithm>
#include <cmath>

namespace qualify::stats {

// The bet is worth the sum of C(n+1, 0..w) over (n+1) C(n, w). Up to most_sequential_pairs each of
// those fits a double, and plain arithmetic is the same on every machine.
std::size_t wins_needed(std::size_t pairs, double confidence) {
  const auto n = static_cast<double>(pairs);
  double choices = 1;  // C(n, w)
  double sum = 1;
  for (std::size_t wins = 1; wins <= pairs; ++wins) {
    const auto w = static_cast<double>(wins);
    sum += choices * ((n + 1) / w);
    choices *= (n - w + 1) / w;
    if (sum / (n + 1) * (1 - confidence) >= choices) {
      return wins;
    }
  }
  return pairs + 1;
}

Bounds median_bounds(std::vector<double> ratios, double confidence) {
  ratios.resize(std::min(ratios.size(), most_sequential_pairs));
  const std::size_t wins = wins_needed(ratios.size(), confidence);
  if (wins > ratios.size()) {
    return {};
  }
  std::ranges::sort(ratios);
  return {ratios[ratios.size() - wins], ratios[wins - 1]};
}

Bounds widened(Bounds bounds, double ratio, double margin) {
  const auto share_left = [&](double smaller, double larger) {
    const double distance = larger > 0 ? 1 - smaller / larger : 0;
    return 1 - std::sqrt(distance * distance + margin * margin);
  };
  if (bounds.lower) {
    bounds.lower = ratio * std::max(share_left(*bounds.lower, ratio), 0.0);
  }
  // A figure that has fallen to nothing has no relative distance from its bound.
  if (const double share = share_left(ratio, bounds.upper.value_or(0)); bounds.upper) {
    bounds.upper = share > 0.5 ? ratio / share : std::max(2 * ratio, *bounds.upper * (1 + margin));
  }
  return bounds;
}

}  // namespace qualify::stats
