// Plain loops that the compiler vectorises, built for each vector target and chosen at run time.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "order.hpp"

namespace qualify::top_p {

inline constexpr std::uint32_t lanes_per_draw = 256;

// Four deviates for each lane.
using Draw = std::array<std::array<float, lanes_per_draw>, 4>;

void draw_normals(std::uint64_t seed, std::uint64_t pass, std::uint32_t first_lane, Draw& draw);

// Replaces each x by exp(x - maximum), rounding the difference and the result to float32.
void to_float32_weights(std::span<float> logits, float maximum);

inline bool is_altered(float input, float output) {
  return std::bit_cast<std::uint32_t>(input) != std::bit_cast<std::uint32_t>(output) &&
         output != masked;
}

struct OutputScan {
  std::uint32_t kept = 0;
  std::uint32_t altered = 0;
  std::uint32_t lowest_kept_key = UINT32_MAX;
  std::uint32_t highest_dropped_key = 0;
};

OutputScan scan_output(std::span<const float> input, std::span<const float> output);

}  // namespace qualify::top_p
