// Lets a caller with no CUDA of its own run someone else's GPU kernel.
#pragma once

#include <cstddef>
#include <functional>

namespace qualify::kernels {

// Copies the floats to the GPU, gives `call` their address there, waits for the whole device and
// copies them back. Returns the microseconds of a second call, whose results are dropped, since the
// first also loads the kernel's code. Throws std::runtime_error when CUDA is absent or fails.
double call_on_gpu(float* memory, std::size_t size, const std::function<void(float*)>& call);

}  // namespace qualify::kernels
