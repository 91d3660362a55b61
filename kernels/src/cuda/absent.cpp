// Takes the place of executor.cu in a build with no CUDA.
#include <stdexcept>

#include "job.hpp"
#include "qualify/kernels/device_call.hpp"

namespace qualify::kernels {

std::optional<std::string> find_gpu() {
  return std::nullopt;
}

double run_on_gpu(const Job&) {
  throw std::runtime_error("this build has no CUDA");
}

double call_on_gpu(float*, std::size_t, const std::function<void(float*)>&) {
  throw std::runtime_error("this build has no CUDA");
}

}  // namespace qualify::kernels
