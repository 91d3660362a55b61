// The two steps from a counter to normal deviates, as cuRAND takes them.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "portable_math.hpp"

namespace qualify::top_p {

using PhiloxWords = std::array<std::uint32_t, 4>;

// Philox4x32-10 (Salmon and others, 2011).
inline PhiloxWords philox(PhiloxWords counter, std::uint64_t key) {
  auto [c0, c1, c2, c3] = counter;
  auto k0 = static_cast<std::uint32_t>(key);
  auto k1 = static_cast<std::uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t a = std::uint64_t{0xD2511F53} * c0;
    const std::uint64_t b = std::uint64_t{0xCD9E8D57} * c2;
    c0 = static_cast<std::uint32_t>(b >> 32) ^ c1 ^ k0;
    c1 = static_cast<std::uint32_t>(b);
    c2 = static_cast<std::uint32_t>(a >> 32) ^ c3 ^ k1;
    c3 = static_cast<std::uint32_t>(a);
    k0 += 0x9E3779B9;
    k1 += 0xBB67AE85;
  }
  return {c0, c1, c2, c3};
}

// fmaf(word, step, step / 2) with no fused instruction. Rounding through binary64 gives the same
// float for every word at the two steps below, which a test checks exhaustively.
inline float spread(std::uint32_t word, double step) {
  return static_cast<float>((static_cast<double>(static_cast<float>(word)) + 0.5) * step);
}

inline constexpr double uniform_step = 0x1p-32;
inline constexpr double angle_step = 0x1.921fb6p-30;

// The Box-Muller transform, in two halves.
inline double normal_radius(std::uint32_t word) {
  return std::sqrt(-2 * portable::log(spread(word, uniform_step)));
}

inline std::array<float, 2> normal_pair(double radius, std::uint32_t word) {
  const auto [sin, cos] = portable::sin_cos(spread(word, angle_step));
  // Adding zero turns -0.0 into +0.0.
  return {static_cast<float>(radius * sin) + 0.0F, static_cast<float>(radius * cos) + 0.0F};
}

}  // namespace qualify::top_p
