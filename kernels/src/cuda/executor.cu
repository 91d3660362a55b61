#include <atomic>

#include "cuda/block.cuh"
#include "cuda/resources.cuh"
#include "job.hpp"
#include "qualify/kernels/device_call.hpp"
#include "qualify/kernels/gpu.hpp"

namespace qualify::kernels {

namespace {

// Destroying a context that was never made would make one first.
std::atomic<bool> has_context = false;

}  // namespace

std::string find_gpu() {
  int device = 0;
  cudaDeviceProp properties;
  cudaFuncAttributes attributes;
  cuda::check(cudaGetDevice(&device), "find a GPU");
  cuda::check(cudaGetDeviceProperties(&properties, device), "describe the GPU");
  has_context = true;
  // This fails if the build has no code for the GPU.
  const cudaError_t loaded =
      cudaFuncGetAttributes(&attributes, cuda::entry<exact::Resolve, exact::Arguments>);
  release_gpu();
  cuda::check(loaded, "load a kernel");
  return properties.name;
}

// In spite of its name, the call touches nothing of any other process.
void release_gpu() {
  if (has_context.exchange(false)) {
    cudaDeviceReset();
    cudaGetLastError();
  }
}

double run_on_gpu(const Job& job) {
  has_context = true;
  const Rows& rows = job.rows;
  cuda::Array<float> input(rows.extent());
  cuda::Array<float> output(rows.extent());
  cuda::Array<float> p(rows.batch);
  cuda::Array<exact::Outcome> outcomes(rows.batch);
  cuda::Array<std::byte> scratch(rows.batch * job.scratch_bytes_per_row());
  input.upload(rows.input);
  // So that padding, and any logit that a kernel fails to write, comes back as it was.
  output.upload(rows.output);
  p.upload(rows.p);

  Job on_gpu = job;
  on_gpu.rows.input = input.data();
  on_gpu.rows.output = output.data();
  on_gpu.rows.p = p.data();
  on_gpu.outcomes = outcomes.data();

  cuda::LoadingQueue loader;
  enqueue(loader, on_gpu, scratch.data());
  cuda::Queue queue;
  const double elapsed_us = cuda::time_us([&] { enqueue(queue, on_gpu, scratch.data()); });

  output.download(rows.output);
  if (job.exact) {
    outcomes.download(job.outcomes);
  }
  return elapsed_us;
}

double call_on_gpu(float* memory, std::size_t size, const std::function<void(float*)>& call) {
  cuda::Array<float> copy(size);
  copy.upload(memory);
  // The kernel may use streams of its own, which events on the default stream would not wait for.
  const auto call_and_wait = [&] {
    call(copy.data());
    cuda::check(cudaDeviceSynchronize(), "run the kernel");
  };
  call_and_wait();
  copy.download(memory);
  return cuda::time_us(call_and_wait);
}

}  // namespace qualify::kernels
