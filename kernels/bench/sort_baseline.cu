#include <cub/block/block_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <vector>

#include "sort_baseline.cuh"

namespace qualify::kernels {
namespace {

constexpr std::uint32_t scan_threads = 1024;

// One block a row. Each thread sums a run of the sorted row, and walks it again if the cut is in
// it.
__global__ __launch_bounds__(scan_threads) void find_thresholds(Rows rows, const float* sorted,
                                                                float* thresholds) {
  using Scan = cub::BlockScan<float, scan_threads>;
  __shared__ Scan::TempStorage storage;
  __shared__ std::uint32_t last_kept;
  const float* const row = sorted + blockIdx.x * rows.stride;
  const std::uint32_t run = (rows.vocabulary + scan_threads - 1) / scan_threads;
  const std::uint32_t first = threadIdx.x * run;
  const std::uint32_t end = lesser(first + run, rows.vocabulary);

  float mass = 0;
  for (std::uint32_t i = first; i < end; ++i) {
    mass += __expf(row[i] - row[0]);
  }
  if (threadIdx.x == 0) {
    last_kept = 0;
  }
  float reached = 0;
  float total = 0;
  Scan(storage).ExclusiveSum(mass, reached, total);
  __syncthreads();

  const float target = total * rows.p[blockIdx.x];
  if (first < end && reached < target) {
    std::uint32_t i = reached + mass < target ? end : first;
    for (; i < end && reached < target; ++i) {
      reached += __expf(row[i] - row[0]);
    }
    atomicMax(&last_kept, i - 1);
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    thresholds[blockIdx.x] = row[last_kept];
  }
}

__global__ void mask_below(Rows rows, const float* thresholds) {
  const std::uint32_t token = blockIdx.x * blockDim.x + threadIdx.x;
  if (token < rows.vocabulary) {
    const std::size_t at = blockIdx.y * rows.stride + token;
    rows.output[at] = rows.input[at] >= thresholds[blockIdx.y] ? rows.input[at] : minus_infinity;
  }
}

}  // namespace

SortBaseline::SortBaseline(const Rows& rows)
    : rows_(rows), sorted_(rows.extent()), thresholds_(rows.batch), offsets_(2 * rows.batch) {
  std::vector<int> offsets(2 * rows.batch);  // every row's start, then every row's end
  for (std::uint32_t row = 0; row < rows.batch; ++row) {
    offsets[row] = static_cast<int>(row * rows.stride);
    offsets[rows.batch + row] = static_cast<int>(row * rows.stride + rows.vocabulary);
  }
  offsets_.upload(offsets.data());
  sort(nullptr);  // only sets scratch_bytes_
  scratch_ = std::make_unique<cuda::Array<std::byte>>(scratch_bytes_);
}

void SortBaseline::sort(void* scratch) {
  cuda::check(
      cub::DeviceSegmentedRadixSort::SortKeysDescending(
          scratch, scratch_bytes_, rows_.input, sorted_.data(), static_cast<int>(rows_.extent()),
          static_cast<int>(rows_.batch), offsets_.data(), offsets_.data() + rows_.batch),
      "sort the rows");
}

void SortBaseline::enqueue() {
  sort(scratch_->data());
  find_thresholds<<<rows_.batch, scan_threads>>>(rows_, sorted_.data(), thresholds_.data());
  const dim3 grid((rows_.vocabulary + block_threads - 1) / block_threads, rows_.batch);
  mask_below<<<grid, block_threads>>>(rows_, thresholds_.data());
  cuda::check(cudaGetLastError(), "launch the sort baseline");
}

}  // namespace qualify::kernels
