// Sharing the GPU with the servers on it.
#pragma once

#include <stdexcept>

namespace qualify::kernels {

// Gives up this process's context, which holds some hundred MiB of the GPU until then.
void release_gpu();

// The GPU is absent, full or taken, which says nothing of a kernel.
class GpuUnavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace qualify::kernels
