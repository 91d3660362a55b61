// Takes the place of executor.cu in a build with no CUDA.
#include "job.hpp"
#include "qualify/kernels/device_call.hpp"
#include "qualify/kernels/gpu.hpp"

namespace qualify::kernels {

std::string find_gpu() {
  throw GpuUnavailable("this build has no CUDA");
}

void release_gpu() {}

double run_on_gpu(const Job&) {
  throw GpuUnavailable("this build has no CUDA");
}

double call_on_gpu(float*, std::size_t, const std::function<void(float*)>&) {
  throw GpuUnavailable("this build has no CUDA");
}

}  // namespace qualify::kernels
