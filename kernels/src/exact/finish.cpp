#include "exact/finish.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "exact/weights.hpp"

namespace qualify::kernels::exact {

void finish_row(std::span<const float> input, float p, std::span<float> output) {
  std::vector<std::uint64_t> order(input.size());
  for (std::uint32_t token = 0; token < input.size(); ++token) {
    order[token] = rank_of(input[token], token);
  }
  std::sort(order.begin(), order.end());

  // With 2^24 tokens and the 24 bits of p, a unit of 2^-78 just fits in 128 bits.
  const double maximum = logit_of_rank(order.front());
  const auto weight = [&](std::uint64_t rank) {
    return static_cast<__uint128_t>(std::exp(logit_of_rank(rank) - maximum) * 0x1p78);
  };
  __uint128_t total = 0;
  for (const std::uint64_t rank : order) {
    total += weight(rank);
  }
  int exponent = 0;
  const auto mantissa = static_cast<std::uint32_t>(std::frexp(p, &exponent) * 0x1p24F);
  const __uint128_t target = ((total * mantissa - 1) >> std::min(24 - exponent, 127)) + 1;

  __uint128_t reached = 0;
  std::fill(output.begin(), output.end(), minus_infinity);
  for (auto rank = order.begin(); reached < target; ++rank) {
    const auto token = static_cast<std::uint32_t>(*rank);
    output[token] = input[token];
    reached += weight(*rank);
  }
}

}  // namespace qualify::kernels::exact
