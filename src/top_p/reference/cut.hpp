// Two ways to find where a row's kept prefix ends. Both need a row that is not refused, and p < 1.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "qualify/top_p/logits.hpp"
#include "row_passes.hpp"

namespace qualify::top_p {

struct Cut {
  std::uint32_t count;
  Token last_token;
  bool certified;
};

struct Selection {
  std::uint64_t total_weight;
  std::optional<Cut> cut;  // nothing if rounded weights cannot certify it
};

// Selects with fixed-point weights, in time linear in the row.
Selection select_cut(std::span<const float> row, WeightScale scale, float p);

// The definition: a sort and exact sums. Far slower.
Cut sort_for_cut(std::span<const float> row, float maximum, float p);

inline constexpr Band all_finite = {std::numeric_limits<float>::lowest(),
                                    std::numeric_limits<float>::max()};

// A narrow band that very probably holds the last kept logit, guessed from a sample of the row. A
// wrong guess costs time and never changes the answer.
Band bracket_cut(std::span<const float> row, float maximum, float p);

}  // namespace qualify::top_p
