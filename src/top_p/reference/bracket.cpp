// A sample says little about a row's few heavy tokens but much about its many light ones. So the
// total comes from a rough pass over every token, and the sample only finds where the tail's mass
// reaches 1 - p of it.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "cut.hpp"
#include "portable_math.hpp"

namespace qualify::top_p {
namespace {

constexpr std::size_t sample_stride = 31;  // prime, to miss patterns in padded vocabularies
constexpr std::size_t least_sampled_row = 2048;
constexpr std::size_t sample_bins = 1024;
constexpr float bins_per_logit = 40;
constexpr double standard_errors = 3;

// Bin 0 starts at the maximum. The last takes everything that the others do not.
std::array<std::uint32_t, sample_bins> sample_histogram(std::span<const float> row, float maximum) {
  std::array<std::uint32_t, sample_bins> counts{};
  for (std::size_t i = 0; i < row.size(); i += sample_stride) {
    const float bin = std::min((maximum - row[i]) * bins_per_logit, float{sample_bins - 1});
    ++counts[static_cast<std::uint32_t>(bin)];
  }
  return counts;
}

}  // namespace

Band bracket_cut(std::span<const float> row, float maximum, float p) {
  Band band = all_finite;
  if (row.size() < least_sampled_row) {
    return band;
  }
  const double dropped = (1.0 - p) * rough_total(row, maximum);
  const auto counts = sample_histogram(row, maximum);

  const double growth = 1 / portable::exp(-1.0 / bins_per_logit);
  // What one sampled token of the current bin stands for.
  double weight = sample_stride * portable::exp(-(sample_bins - 0.5) / bins_per_logit);
  double tail = 0;
  double variance = 0;
  for (std::size_t bin = sample_bins; bin-- > 0;) {
    tail += counts[bin] * weight;
    variance += counts[bin] * weight * weight;
    // The second term allows for tokens of this weight that the sample missed altogether.
    const double doubt = standard_errors * (std::sqrt(variance) + weight);
    const float upper_edge = maximum - static_cast<float>(bin) / bins_per_logit;
    if (tail + doubt < dropped) {
      band.low = upper_edge;
    } else if (tail - doubt > dropped) {
      band.high = upper_edge;
      break;
    }
    weight *= growth;
  }
  return band;
}

}  // namespace qualify::top_p
