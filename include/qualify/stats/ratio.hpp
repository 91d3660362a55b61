// One-sided confidence bounds on the ratio of a candidate's figure to a baseline's, from cases that
// both of them ran. docs/reference/statistics.md explains the methods.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace qualify::stats {

// A bound is absent where the samples are too few to give one.
struct Bounds {
  std::optional<double> lower;
  std::optional<double> upper;
};

// Entry i of both spans is the same case. Holds for any distribution of positive values.
Bounds percentile_ratio(std::span<const double> candidate, std::span<const double> baseline,
                        int percent, double confidence);

// One case's part in a figure that is a quotient of totals: tokens over time, or, for a mean, a
// value over 1.
struct Share {
  double amount = 0;
  double weight = 1;
};

inline constexpr std::size_t fewest_for_quotient = 20;

Bounds quotient_ratio(std::span<const Share> candidate, std::span<const Share> baseline,
                      double confidence);

struct PairedPasses {
  std::size_t both = 0;
  std::size_t candidate_only = 0;
  std::size_t baseline_only = 0;
};

Bounds pass_rate_ratio(PairedPasses passes, double confidence);

}  // namespace qualify::stats
