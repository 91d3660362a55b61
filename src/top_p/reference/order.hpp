// The reference order as integers, so that comparing two tokens is one instruction.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <span>

#include "qualify/top_p/logits.hpp"

namespace qualify::top_p {

inline constexpr float masked = -std::numeric_limits<float>::infinity();

// Rises with the logit. The two zeros share a key.
inline std::uint32_t key_of(float logit) {
  const auto bits = std::bit_cast<std::uint32_t>(logit + 0.0F);
  return bits ^ ((0U - (bits >> 31)) | 0x80000000U);
}

inline float logit_of(std::uint32_t key) {
  return std::bit_cast<float>(key ^ (((key >> 31) - 1U) | 0x80000000U));
}

// A token with a lower rank comes earlier. No two tokens of a row have the same rank.
using Rank = std::uint64_t;

inline Rank rank_of(std::span<const float> row, Token token) {
  return Rank{~key_of(row[token])} << 32 | token;
}

inline Token token_of(Rank rank) {
  return static_cast<Token>(rank);
}

}  // namespace qualify::top_p
