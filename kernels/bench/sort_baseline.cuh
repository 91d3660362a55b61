#pragma once

#include <cstddef>
#include <memory>

#include "block.hpp"
#include "cuda/resources.cuh"

namespace qualify::kernels {

// Top-p as frameworks do it: sort each row, take a float32 running sum, and mask below the cut.
// Sorting the logits without their ids makes it quicker than an exact sort could be.
class SortBaseline {
 public:
  explicit SortBaseline(const Rows& rows);
  void enqueue();

 private:
  void sort(void* scratch);

  Rows rows_;
  cuda::Array<float> sorted_;
  cuda::Array<float> thresholds_;
  cuda::Array<int> offsets_;
  std::size_t scratch_bytes_ = 0;
  std::unique_ptr<cuda::Array<std::byte>> scratch_;
};

}  // namespace qualify::kernels
