#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace qualify::stats {

// Both give nothing for no values: a missing figure is never 0.
std::optional<double> mean(std::span<const double> values);
// Nearest rank: the value at position ceil(percent * n / 100) of the sorted values.
std::optional<double> percentile(std::vector<double> values, int percent);

// That position, counted from 1.
std::size_t nearest_rank(std::size_t count, int percent);

// The fewest samples of which the largest lies past the true percentile with 99% confidence.
std::size_t samples_to_support(int percent);

// Too few samples make such a percentile look better than it is, and not just noisier.
constexpr bool is_tail(int percent) {
  return percent > 50;
}

}  // namespace qualify::stats
