// The reference beside a plain sort, and the generator and the host executor, at 64 x 154,856.
// Run with --benchmark_repetitions=N for each one's best of N.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "qualify/kernels/top_p.hpp"
#include "qualify/top_p/reference.hpp"

namespace {

using namespace qualify;

constexpr top_p::Shape shape{154856, 64};
constexpr float top_p = 0.95F;

const top_p::Logits& normal_logits() {
  static const top_p::Logits logits = top_p::generate_logits(58231, {}, shape);
  return logits;
}

// The obvious reference. It sorts pairs, which is quicker than sorting ids by looking logits up.
std::size_t count_by_sorting(std::span<const float> row) {
  std::vector<std::pair<float, top_p::Token>> order(row.size());
  for (top_p::Token token = 0; token < row.size(); ++token) {
    order[token] = {-row[token], token};
  }
  std::sort(order.begin(), order.end());
  std::vector<double> running(row.size());
  double total = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    total += std::exp(double{order[0].first} - order[i].first);
    running[i] = total;
  }
  return std::lower_bound(running.begin(), running.end(), top_p * total) - running.begin() + 1;
}

template <class Work>
void repeat(benchmark::State& state, Work work) {
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(work());
  }
}

void sort_reference(benchmark::State& state) {
  const top_p::Logits& logits = normal_logits();
  std::vector<std::size_t> counts(shape.batch);
  repeat(state, [&] {
    for (std::size_t row = 0; row < shape.batch; ++row) {
      counts[row] = count_by_sorting(logits.row(row));
    }
    return counts.data();
  });
  for (std::size_t row = 0; row < shape.batch; ++row) {
    if (counts[row] != top_p::reference(logits.row(row), top_p).count) {
      state.SkipWithError("the two references disagree");
    }
  }
}

// `spread` scales the logits. At 4 a few tokens hold most of the mass, as in a real model.
void reference(benchmark::State& state, unsigned threads, float spread) {
  top_p::Logits logits = normal_logits();
  for (float& logit : logits.values) {
    logit *= spread;
  }
  const std::vector<float> p(shape.batch, top_p);
  repeat(state, [&] { return top_p::reference(logits, p, threads); });
}

void generate(benchmark::State& state) {
  repeat(state, [] { return top_p::generate_logits(58231, {}, shape, 1); });
}

void host_executor(benchmark::State& state, kernels::Kernel kernel) {
  const std::vector<float> p(shape.batch, top_p);
  std::vector<float> output(shape.size());
  const kernels::Batch batch{normal_logits().values, output, p, shape.vocabulary};
  repeat(state, [&] {
    return launch(kernel, batch, {.executor = kernels::Executor::host, .host_threads = 1});
  });
}

void report_best(benchmark::internal::Benchmark* benchmark) {
  benchmark->Unit(benchmark::kMillisecond)->UseRealTime();
  benchmark->ComputeStatistics(
      "best", [](const std::vector<double>& times) { return std::ranges::min(times); });
}

BENCHMARK(sort_reference)->Apply(report_best);
BENCHMARK_CAPTURE(reference, one_thread, 1, 1)->Apply(report_best);
BENCHMARK_CAPTURE(reference, two_threads, 2, 1)->Apply(report_best);
BENCHMARK_CAPTURE(reference, one_thread_peaked, 1, 4)->Apply(report_best);
BENCHMARK(generate)->Apply(report_best);
BENCHMARK_CAPTURE(host_executor, split_stock, kernels::Kernel::split_stock)->Apply(report_best);
BENCHMARK_CAPTURE(host_executor, split_patched, kernels::Kernel::split_patched)->Apply(report_best);
BENCHMARK_CAPTURE(host_executor, exact, kernels::Kernel::exact)->Apply(report_best);

}  // namespace

BENCHMARK_MAIN();
