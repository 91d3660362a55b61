#include "qualify/stats/summary.hpp"

#include <algorithm>
#include <numeric>

namespace qualify::stats {

std::optional<double> mean(std::span<const double> values) {
  if (values.empty()) {
    return std::nullopt;
  }
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

std::size_t nearest_rank(std::size_t count, int percent) {
  return std::max<std::size_t>(1, (count * percent + 99) / 100);
}

std::optional<double> percentile(std::vector<double> values, int percent) {
  if (values.empty()) {
    return std::nullopt;
  }
  const auto place = values.begin() + static_cast<long>(nearest_rank(values.size(), percent) - 1);
  std::ranges::nth_element(values, place);
  return *place;
}

std::size_t samples_to_support(int percent) {
  std::size_t count = 0;
  double all_below = 1;
  while (all_below > 0.01) {
    all_below *= percent / 100.0;
    ++count;
  }
  return count;
}

}  // namespace qualify::stats
