// The integers that the exact kernel works in: a rank that orders tokens and a fixed-point weight.
// Integer sums come out the same in any order, so no schedule of threads can change a result.
#pragma once

#include "block.hpp"

namespace qualify::kernels::exact {

// Falls as the logit rises. The two zeros are one, and NaN comes before everything.
QUALIFY_DEVICE std::uint32_t descending_key(float logit) {
  const auto bits = bits_as<std::uint32_t>(logit + 0.0F);
  const std::uint32_t key = bits ^ (((bits >> 31) - 1) >> 1);
  return (bits & 0x7FFFFFFF) > 0x7F800000 ? 0 : key;
}

QUALIFY_DEVICE float logit_of_key(std::uint32_t key) {
  return bits_as<float>(key >> 31 != 0 ? key : key ^ 0x7FFFFFFF);
}

// Unique in a row, and lowest for the token to keep first.
QUALIFY_DEVICE std::uint64_t rank_of(float logit, std::uint32_t token) {
  return std::uint64_t{descending_key(logit)} << 32 | token;
}

QUALIFY_DEVICE float logit_of_rank(std::uint64_t rank) {
  return logit_of_key(static_cast<std::uint32_t>(rank >> 32));
}

QUALIFY_DEVICE int bit_length(std::uint64_t value) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(static_cast<long long>(value));
#else
  return value == 0 ? 0 : 64 - __builtin_clzll(value);
#endif
}

// The error bound below holds whether or not this is fused.
QUALIFY_DEVICE double multiply_add(double a, double b, double c) {
#ifdef __CUDA_ARCH__
  return fma(a, b, c);
#else
  return a * b + c;
#endif
}

// exp(logit - maximum) in units so small that a row's total just fits in 63 bits.
class Weigher {
 public:
  QUALIFY_DEVICE Weigher(float maximum, std::uint32_t vocabulary)
      : maximum_(maximum),
        vocabulary_(vocabulary),
        unit_exponent_(1023 + 63 - bit_length(vocabulary | 0xFFFF)) {}

  // Off by at most half a unit plus 2^-36 of itself.
  QUALIFY_DEVICE std::uint64_t operator()(float logit) const {
    if (maximum_ - logit > 40) {
      return 0;
    }
    const double x = static_cast<double>(logit) - static_cast<double>(maximum_);
    const double rounded = multiply_add(x, 0x1.71547652b82fep0, 0x1.8p52);
    const double r = multiply_add(rounded - 0x1.8p52, -0x1.62e42fefa39efp-1, x);
    double series = multiply_add(r, 1.0 / 362880, 1.0 / 40320);
    series = multiply_add(r, series, 1.0 / 5040);
    series = multiply_add(r, series, 1.0 / 720);
    series = multiply_add(r, series, 1.0 / 120);
    series = multiply_add(r, series, 1.0 / 24);
    series = multiply_add(r, series, 1.0 / 6);
    series = multiply_add(r, series, 0.5);
    series = multiply_add(r, series, 1);
    series = multiply_add(r, series, 1);
    const auto scale = bits_as<double>((bits_as<std::uint64_t>(rounded) + unit_exponent_) << 52);
    return bits_as<std::uint64_t>(multiply_add(series, scale, 0x1p52)) ^
           bits_as<std::uint64_t>(0x1p52);
  }

  // Twice what those errors can do to the gap between a prefix and the target. The spare half
  // covers the target's own rounding and the reference's band of 2^-44.
  QUALIFY_DEVICE std::uint64_t margin(std::uint64_t total) const {
    return (total >> 35) + vocabulary_;
  }

 private:
  float maximum_;
  std::uint32_t vocabulary_;
  std::uint32_t unit_exponent_;
};

}  // namespace qualify::kernels::exact
