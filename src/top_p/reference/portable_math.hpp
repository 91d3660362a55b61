// exp, log, sin and cos from IEEE add, multiply and divide alone, so that every machine gets the
// same bits whatever its libm. Each is good to 2 ULP and has no branch, so loops over it vectorise.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numbers>

namespace qualify::top_p::portable {

// Adding this rounds a small double to an integer, which then sits in the sum's low bits.
inline constexpr double rounder = 0x1.8p52;

// ln 2 and pi / 2, each split so that the first part times a small integer is exact.
inline constexpr double ln2_high = 0x1.62e42feep-1;
inline constexpr double ln2_low = 0x1.a39ef35793c76p-33;
inline constexpr double half_pi_high = 0x1.921fb544p0;
inline constexpr double half_pi_low = 0x1.0b4611a626331p-34;

// 1 / first!, 1 / (first + step)!, and so on.
template <std::size_t Size>
constexpr std::array<double, Size> inverse_factorials(std::size_t first, std::size_t step) {
  std::array<double, Size> terms{};
  for (std::size_t i = 0; i < Size; ++i) {
    double factorial = 1;
    for (std::size_t n = 2; n <= first + i * step; ++n) {
      factorial *= static_cast<double>(n);
    }
    terms[i] = 1 / factorial;
  }
  return terms;
}

// Even and odd powers are two chains, which halves the latency.
template <std::size_t Size>
inline double polynomial(const std::array<double, Size>& terms, double x) {
  static_assert(Size % 2 == 0);
  const double square = x * x;
  double even = terms[Size - 2];
  double odd = terms[Size - 1];
  for (std::size_t i = Size - 2; i > 0; i -= 2) {
    even = even * square + terms[i - 2];
    odd = odd * square + terms[i - 1];
  }
  return even + odd * x;
}

// For x <= 0, -inf included.
inline double exp(double x) {
  constexpr auto terms = inverse_factorials<12>(2, 1);
  x = std::max(x, -750.0);
  const double rounded = x * std::numbers::log2e + rounder;
  const double n = rounded - rounder;
  const double r = (x - n * ln2_high) - n * ln2_low;
  // Scaling by 2^(n + 128) and then by 2^-128 rounds a subnormal result only once.
  const auto scale =
      std::bit_cast<double>((std::bit_cast<std::uint64_t>(rounded) + 1023 + 128) << 52);
  return (1 + (r + r * r * polynomial(terms, r))) * scale * 0x1p-128;
}

// For a positive, normal x.
inline double log(double x) {
  // ln m = 2 atanh(s), where s = (m - 1) / (m + 1).
  constexpr std::array terms = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11,
                                2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21};
  constexpr auto one = std::bit_cast<std::uint64_t>(1.0);
  constexpr auto root_half = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  const auto bits = std::bit_cast<std::uint64_t>(x);
  const std::uint64_t exponent = (bits + one - root_half) >> 52;
  const double n =
      std::bit_cast<double>(std::bit_cast<std::uint64_t>(rounder) + exponent) - (rounder + 1023);
  const double f = std::bit_cast<double>(bits - (exponent << 52) + one) - 1;
  const double s = f / (2 + f);
  const double square = s * s;
  return n * ln2_high + (f - (s * (f - square * polynomial(terms, square)) - n * ln2_low));
}

struct SinCos {
  double sin;
  double cos;
};

// For a float32 angle from 0 to a little over 2 pi.
inline SinCos sin_cos(double angle) {
  constexpr auto sin_terms = inverse_factorials<8>(3, 2);
  constexpr auto cos_terms = inverse_factorials<8>(2, 2);
  const double rounded = angle * (2 * std::numbers::inv_pi) + rounder;
  const double n = rounded - rounder;
  const double r = (angle - n * half_pi_high) - n * half_pi_low;
  const double z = -(r * r);
  const auto sin = std::bit_cast<std::uint64_t>(r + r * z * polynomial(sin_terms, z));
  const auto cos = std::bit_cast<std::uint64_t>(1 + z * polynomial(cos_terms, z));

  const auto quadrant = std::bit_cast<std::uint64_t>(rounded);
  const std::uint64_t swap = (sin ^ cos) & (0 - (quadrant & 1));
  return {.sin = std::bit_cast<double>(sin ^ swap ^ (quadrant & 2) << 62),
          .cos = std::bit_cast<double>(cos ^ swap ^ ((quadrant + 1) & 2) << 62)};
}

}  // namespace qualify::top_p::portable
