// One kernel on one batch, as both executors see it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "block.hpp"
#include "exact/kernels.hpp"
#include "split/kernels.hpp"

namespace qualify::kernels {

struct Job {
  Rows rows;
  bool exact;                  // else a split kernel
  bool patched;                // for a split kernel
  std::uint32_t split_slices;  // likewise
  exact::Outcome* outcomes;    // for the exact kernel, one for each row

  std::size_t scratch_bytes_per_row() const {
    return exact ? sizeof(exact::RowScratch) : sizeof(split::RowScratch);
  }
};

// A queue's launch<Kernel>(slices, arguments) runs a block for each slice of each row, after all
// the blocks of the launch before.
template <class Queue>
void enqueue(Queue& queue, const Job& job, void* scratch) {
  if (job.exact) {
    exact::enqueue(queue, job.rows, static_cast<exact::RowScratch*>(scratch), job.outcomes);
  } else {
    split::enqueue(queue, job.rows, static_cast<split::RowScratch*>(scratch), job.split_slices,
                   job.patched);
  }
}

// Both take host pointers and return the kernel's time in microseconds.
double run_on_host(const Job& job, unsigned threads, std::optional<std::uint64_t> shuffle_seed);
double run_on_gpu(const Job& job);

// Its name. Throws GpuUnavailable.
std::string find_gpu();

}  // namespace qualify::kernels
