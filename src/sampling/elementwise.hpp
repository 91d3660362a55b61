// Plain loops over the portable maths, compiled for each vector target and chosen at run time.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace qualify::sampling {

inline constexpr std::uint32_t lanes_per_draw = 256;

// Four deviates for each lane.
using Draw = std::array<std::array<float, lanes_per_draw>, 4>;

void draw_normals(std::uint64_t seed, std::uint64_t pass, std::uint32_t first_lane, Draw& draw);

// Replaces each x by exp(x - maximum), rounding the difference and the result to float32.
void to_float32_weights(std::span<float> logits, float maximum);

}  // namespace qualify::sampling
