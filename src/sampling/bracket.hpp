#pragma once

#include <limits>
#include <span>

#include "row_passes.hpp"

namespace qualify::sampling {

inline constexpr Band all_finite = {std::numeric_limits<float>::lowest(),
                                    std::numeric_limits<float>::max()};

// A narrow band that very probably holds the last kept logit, guessed from a sample of the row. A
// wrong guess costs time and never changes the answer.
Band bracket_cut(std::span<const float> row, float maximum, float p);

}  // namespace qualify::sampling
