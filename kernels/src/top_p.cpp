#include "qualify/kernels/top_p.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <vector>

#include "exact/finish.hpp"
#include "job.hpp"

namespace qualify::kernels {
namespace {

// Both in the order of their enumerations.
constexpr std::array<std::string_view, 3> kernel_names = {"split_stock", "split_patched", "exact"};
constexpr std::array<std::string_view, 2> executor_names = {"host", "cuda"};

template <class Enum>
std::optional<Enum> named(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    return std::nullopt;
  }
  return static_cast<Enum>(found - names.begin());
}

void require(bool holds, const char* problem) {
  if (!holds) {
    throw std::invalid_argument(problem);
  }
}

Rows checked_rows(const Batch& batch) {
  // Keeps the number of blocks in a launch within CUDA's limit of 2^31.
  constexpr std::size_t max_batch = std::size_t{1} << 22;
  require(!batch.p.empty() && batch.p.size() <= max_batch, "a batch must hold 1 to 2^22 rows");
  require(batch.vocabulary > 0 && batch.vocabulary <= max_vocabulary,
          "the vocabulary must hold 1 to 2^24 tokens");
  const std::size_t stride = batch.row_stride == 0 ? batch.vocabulary : batch.row_stride;
  require(stride >= batch.vocabulary, "the row stride is less than the vocabulary");
  const std::size_t size = std::min(batch.input.size(), batch.output.size());
  require(size >= batch.vocabulary && (size - batch.vocabulary) / stride >= batch.p.size() - 1,
          "the input or the output is too short for the batch");

  const Rows rows{batch.input.data(), batch.output.data(),
                  batch.p.data(),     static_cast<std::uint32_t>(batch.p.size()),
                  batch.vocabulary,   stride};
  const std::less_equal<> precedes;
  require(precedes(rows.input + rows.extent(), rows.output) ||
              precedes(rows.output + rows.extent(), rows.input),
          "the input and the output overlap");
  return rows;
}

struct GpuSearch {
  std::string name;
  std::string failure;
};

// Once, so that all the cases of a step run on one executor.
const GpuSearch& gpu_search() {
  static const GpuSearch search = []() -> GpuSearch {
    try {
      return {.name = find_gpu()};
    } catch (const std::runtime_error& error) {
      return {.failure = error.what()};
    }
  }();
  return search;
}

}  // namespace

std::string_view name(Kernel kernel) {
  return kernel_names.at(static_cast<std::size_t>(kernel));
}

std::string_view name(Executor executor) {
  return executor_names.at(static_cast<std::size_t>(executor));
}

std::optional<Kernel> kernel_named(std::string_view name) {
  return named<Kernel>(kernel_names, name);
}

std::optional<Executor> executor_named(std::string_view name) {
  return named<Executor>(executor_names, name);
}

std::optional<std::string> gpu_name() {
  return why_no_gpu().empty() ? std::optional(gpu_search().name) : std::nullopt;
}

std::string why_no_gpu() {
  return gpu_search().failure;
}

Launch launch(Kernel kernel, const Batch& batch, const Options& options) {
  const Rows rows = checked_rows(batch);
  std::vector<exact::Outcome> outcomes(rows.batch, exact::Outcome::decided);
  const Job job{.rows = rows,
                .exact = kernel == Kernel::exact,
                .patched = kernel == Kernel::split_patched,
                .split_slices = split::slice_count(rows.batch, options.sm_count),
                .outcomes = outcomes.data()};

  Launch result;
  if (options.executor ? *options.executor == Executor::cuda : gpu_name().has_value()) {
    if (!gpu_name()) {
      throw GpuUnavailable(why_no_gpu());
    }
    result.executor = Executor::cuda;
    result.elapsed_us = run_on_gpu(job);
    result.gpu = gpu_name().value_or("");
  } else {
    result.elapsed_us = run_on_host(job, options.host_threads, options.shuffle_seed);
  }

  for (std::size_t row = 0; row < rows.batch; ++row) {
    if (outcomes[row] == exact::Outcome::refused) {
      ++result.refused_rows;
    } else if (outcomes[row] == exact::Outcome::flagged) {
      ++result.flagged_rows;
      exact::finish_row(batch.input.subspan(row * rows.stride, rows.vocabulary), batch.p[row],
                        batch.output.subspan(row * rows.stride, rows.vocabulary));
    }
  }
  return result;
}

}  // namespace qualify::kernels
