// All that one call of a kernel is given.
#pragma once

#include <cstdint>
#include <vector>

#include "qualify/sampling/logits.hpp"

namespace qualify::sampling {

struct Problem {
  Logits logits;
  std::vector<float> p;       // one for each row
  std::uint32_t padding = 0;  // floats after each row in the kernel's memory, but not in `logits`

  std::size_t row_stride() const { return std::size_t{logits.shape.vocabulary} + padding; }
};

}  // namespace qualify::sampling
