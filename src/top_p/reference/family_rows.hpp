// The rows of each family. Every function starts from standard normal logits at p = 0.95, and uses
// only arithmetic that IEEE 754 or portable_math.hpp fixes to the bit.
#pragma once

#include <cstddef>
#include <span>

namespace qualify::top_p::family {

// A tensor has a row for each variant, and begins again if it has more rows than that.
inline constexpr std::size_t variants = 8;

struct Row {
  std::size_t variant;
  std::span<float> logits;
  float& p;
};

void huge_logit(Row row);
void ties(Row row);
void near_ties(Row row);
void boundary_mass(Row row);
void p_one(Row row);
void tiny_p(Row row);
void mixed_p(Row row);
void subnormals(Row row);
void signed_zeros(Row row);
void masked_tokens(Row row);
void few_finite(Row row);
void peaked(Row row);
void long_tail(Row row);
void bf16(Row row);
void fp16(Row row);
void likely_ends(Row row);

// In these, every other row has no right answer.
void nan(Row row);
void infinity(Row row);
void invalid_p(Row row);

}  // namespace qualify::top_p::family
