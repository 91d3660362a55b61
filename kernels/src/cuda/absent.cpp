// Takes the place of executor.cu in a build with no CUDA.
#include <stdexcept>

#include "job.hpp"

namespace qualify::kernels {

std::optional<std::string> find_gpu() {
  return std::nullopt;
}

double run_on_gpu(const Job&) {
  throw std::runtime_error("this build has no CUDA");
}

}  // namespace qualify::kernels
