#pragma once

#include <span>

namespace qualify::kernels::exact {

// Redoes a flagged row on the host, with a sort and weights fine enough for any certified row.
void finish_row(std::span<const float> input, float p, std::span<float> output);

}  // namespace qualify::kernels::exact
