// Runs a built-in top-p kernel on a GPU, or the same source on the host.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "qualify/kernels/gpu.hpp"

namespace qualify::kernels {

enum class Kernel { split_stock, split_patched, exact };
enum class Executor { host, cuda };

inline constexpr std::array all_kernels = {Kernel::split_stock, Kernel::split_patched,
                                           Kernel::exact};

std::string_view name(Kernel kernel);
std::string_view name(Executor executor);
std::optional<Kernel> kernel_named(std::string_view name);
std::optional<Executor> executor_named(std::string_view name);

// The GPU that Executor::cuda would use. Nothing if the build has no CUDA, or the machine has no
// driver or no GPU that the build can run on.
std::optional<std::string> gpu_name();
// In CUDA's words, where it has any. Empty if there is such a GPU.
std::string why_no_gpu();

inline constexpr std::uint32_t max_vocabulary = 1U << 24;

// Host memory. Row r starts at r * row_stride in both input and output, which must not overlap.
// A kernel copies the logits that it keeps, writes -inf for the rest and leaves padding alone.
struct Batch {
  std::span<const float> input;
  std::span<float> output;
  std::span<const float> p;  // one for each row, so its size is the batch size
  std::uint32_t vocabulary = 0;
  std::size_t row_stride = 0;  // 0 means the vocabulary
};

struct Options {
  std::optional<Executor> executor;  // by default CUDA where gpu_name() finds a GPU, else the host
  // Decides how the split kernels slice a row, which affects their result. Not read from the GPU.
  std::uint32_t sm_count = 188;
  unsigned host_threads = 0;  // 0 means one a core
  // For tests: the host runs blocks and threads in a random order, on poisoned scratch memory.
  std::optional<std::uint64_t> shuffle_seed;
};

struct Launch {
  Executor executor = Executor::host;
  std::string gpu;        // empty on the host
  double elapsed_us = 0;  // the kernel alone: no transfers, no finishing of flagged rows
  // Only `exact` counts these. A flagged row was too close to call in the kernel's fixed point, so
  // the launcher finished it. A refused row (invalid p, NaN, +inf, nothing finite) is copied whole.
  std::uint32_t flagged_rows = 0;
  std::uint32_t refused_rows = 0;
};

// Throws std::invalid_argument for sizes that do not fit together, GpuUnavailable, and
// std::runtime_error when CUDA fails otherwise.
Launch launch(Kernel kernel, const Batch& batch, const Options& options = {});

}  // namespace qualify::kernels
