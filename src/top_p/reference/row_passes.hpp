// The reference's passes over a whole row, in vector code chosen at run time. Only rough_total()
// may differ between targets: the rest use no fused operation and add only integers.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "qualify/top_p/logits.hpp"

namespace qualify::top_p {

// Outputs of gather_band() and weigh() need room for this many values more than the input has.
inline constexpr std::size_t vector_slack = 64;

// Logits from `low` to `high`, both included.
struct Band {
  float low;
  float high;
};

// A weight is exp(x - maximum) * 2^bits as an integer. It is off by at most half a unit plus
// 2^-weight_accuracy_bits of itself.
struct WeightScale {
  float maximum;
  int bits;

  // As fine as lets the row's total fit in 63 bits.
  static WeightScale for_row(float maximum, std::size_t vocabulary) {
    return {maximum, 63 - static_cast<int>(std::bit_width(vocabulary | 0x7FFF))};
  }
};
inline constexpr int weight_accuracy_bits = 32;

struct RowWeights {
  std::uint64_t total;
  std::uint64_t above;  // of the logits greater than the threshold
};

struct BandCounts {
  std::size_t inside;
  std::size_t above;
};

// NaN if the row holds one; -inf for an empty row.
float row_maximum(std::span<const float> row);

// The sum of exp(x - maximum), within 4%.
float rough_total(std::span<const float> row, float maximum);

RowWeights weigh_row(std::span<const float> row, WeightScale scale, float threshold);
void weigh(std::span<const float> logits, WeightScale scale, std::uint64_t* weights);

BandCounts gather_band(std::span<const float> row, Band band, float* inside);

// In ascending order, and no more than `limit`.
std::vector<Token> tokens_in_band(std::span<const float> row, Band band, std::size_t limit);

}  // namespace qualify::top_p
