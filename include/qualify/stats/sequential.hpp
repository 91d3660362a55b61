// Bounds on a median that hold whenever the sampling stops. docs/reference/statistics.md has the
// method.
#pragma once

#include <cstddef>
#include <vector>

#include "qualify/stats/ratio.hpp"

namespace qualify::stats {

inline constexpr std::size_t most_sequential_pairs = 1000;

// The fewest wins among that many pairs at which a bet on their signs has grown to
// 1 / (1 - confidence). More than `pairs` where none will do.
std::size_t wins_needed(std::size_t pairs, double confidence);

// On the median of the ratios, each of which is one pair's.
Bounds median_bounds(std::vector<double> ratios, double confidence);

// Moves each bound away from `ratio`, by adding `margin` in quadrature to its relative distance.
Bounds widened(Bounds bounds, double ratio, double margin);

}  // namespace qualify::stats
