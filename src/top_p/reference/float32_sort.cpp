// The yardstick of the upstream policy. Frameworks leave the order of their float32 sums open; this
// fixes it, so that the count is the same everywhere.
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "elementwise.hpp"
#include "order.hpp"
#include "qualify/top_p/grade.hpp"

namespace qualify::top_p {
namespace {

// A radix sort, least significant digit first.
std::vector<float> sorted_ascending(std::span<const float> row) {
  constexpr int digit_bits = 11;
  const auto digit = [](float logit, std::size_t place) {
    return key_of(logit) >> (place * digit_bits) & ((1U << digit_bits) - 1);
  };
  std::array<std::array<std::uint32_t, 1 << digit_bits>, 3> starts{};
  for (const float logit : row) {
    for (std::size_t place = 0; place < starts.size(); ++place) {
      ++starts[place][digit(logit, place)];
    }
  }
  std::vector<float> sorted(row.begin(), row.end());
  std::vector<float> spare(row.size());
  for (std::size_t place = 0; place < starts.size(); ++place) {
    auto& next = starts[place];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    for (const float logit : sorted) {
      spare[next[digit(logit, place)]++] = logit;
    }
    std::swap(sorted, spare);
  }
  return sorted;
}

}  // namespace

std::uint32_t float32_sort_count(std::span<const float> row, float p) {
  std::vector<float> weights = sorted_ascending(row);
  to_float32_weights(weights, weights.back());
  // One rounding stands in for a framework's tree of sums; a serial float32 sum is far worse.
  const auto total = static_cast<float>(std::accumulate(weights.begin(), weights.end(), 0.0));

  float running = 0;
  std::size_t dropped = 0;
  for (; dropped + 1 < weights.size(); ++dropped) {
    running += weights[dropped] / total;
    if (running > 1 - p) {
      break;
    }
  }
  return static_cast<std::uint32_t>(weights.size() - dropped);
}

}  // namespace qualify::top_p
