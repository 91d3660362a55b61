// Times the kernels on a GPU beside a sort and a plain copy, on standard normal logits at p = 0.95.
#include <algorithm>
#include <cstdio>
#include <random>
#include <vector>

#include "cuda/block.cuh"
#include "job.hpp"
#include "sort_baseline.cuh"

namespace qualify::kernels {
namespace {

// Before each sample, a write larger than the L2 cache evicts the logits. It also keeps the GPU
// busy while the host enqueues, so that the time is the GPU's alone.
template <class Enqueue>
void report(const char* name, Enqueue enqueue) {
  constexpr std::size_t eviction_bytes = std::size_t{512} << 20;
  const cuda::Array<std::byte> eviction(eviction_bytes);
  std::vector<double> times(101);
  for (double& time : times) {
    cuda::check(cudaMemsetAsync(eviction.data(), 0, eviction_bytes), "clear the cache");
    time = cuda::time_us(enqueue);
  }
  std::sort(times.begin(), times.end());
  std::printf("  %-14s median %8.1f us, best %8.1f us\n", name, times[times.size() / 2], times[0]);
}

void run_shape(std::uint32_t batch, std::uint32_t vocabulary, std::uint32_t sm_count) {
  std::vector<float> logits(std::size_t{batch} * vocabulary);
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  std::generate(logits.begin(), logits.end(), [&] { return normal(random); });

  cuda::Array<float> input(logits.size());
  cuda::Array<float> output(logits.size());
  cuda::Array<float> p(batch);
  cuda::Array<exact::Outcome> outcomes(batch);
  input.upload(logits.data());
  p.upload(std::vector<float>(batch, 0.95F).data());
  const Rows rows{input.data(), output.data(), p.data(), batch, vocabulary, vocabulary};

  std::printf("%u x %u\n", batch, vocabulary);
  report("copy", [&] {
    cuda::check(cudaMemcpyAsync(output.data(), input.data(), logits.size() * sizeof(float),
                                cudaMemcpyDeviceToDevice),
                "copy on the GPU");
  });
  for (const bool exact : {true, false}) {
    const Job job{rows, exact, true, split::slice_count(batch, sm_count), outcomes.data()};
    const cuda::Array<std::byte> scratch(batch * job.scratch_bytes_per_row());
    cuda::Queue queue;
    report(exact ? "exact" : "split_patched", [&] { enqueue(queue, job, scratch.data()); });
  }
  SortBaseline sort(rows);
  report("CUB sort", [&] { sort.enqueue(); });
}

}  // namespace
}  // namespace qualify::kernels

int main() try {
  cudaDeviceProp gpu;
  qualify::kernels::cuda::check(cudaGetDeviceProperties(&gpu, 0), "find a GPU");
  std::printf("%s, %d SMs\n", gpu.name, gpu.multiProcessorCount);
  for (const std::uint32_t batch : {1, 4, 64}) {
    qualify::kernels::run_shape(batch, 154856, gpu.multiProcessorCount);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
