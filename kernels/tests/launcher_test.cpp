#include <algorithm>
#include <stdexcept>

#include "harness.hpp"

namespace qualify::kernels::test {
namespace {

// Padding in the input is NaN, which would spoil any row that read it.
void check_row_stride(Harness& harness, Kernel kernel) {
  constexpr std::uint32_t vocabulary = 3001;
  constexpr std::size_t stride = 3010;
  const Floats p = {0.9F, 0.2F, 0.7F};
  const auto padded = [&](const Floats& rows, float padding) {
    Floats spread(2 * stride + vocabulary, padding);
    for (std::size_t row = 0; row < p.size(); ++row) {
      std::copy_n(&rows[row * vocabulary], vocabulary, &spread[row * stride]);
    }
    return spread;
  };
  const Floats dense = normal_row(p.size() * vocabulary, 1);
  const Floats input = padded(dense, NAN);
  Floats output(input.size(), 77);
  const Launch result = launch(kernel, {input, output, p, vocabulary, stride}, harness.options);
  harness.expect(same_bits(output, padded(harness.run(kernel, dense, p).output, 77)),
                 "a row stride changes no result, and padding is left alone");
  harness.expect(result.executor == harness.options.executor && result.elapsed_us > 0 &&
                     result.gpu.empty() == (result.executor == Executor::host),
                 "the launch says what ran");
}

template <class Error>
bool throws(const Batch& batch, const Options& options) {
  try {
    launch(Kernel::exact, batch, options);
  } catch (const Error&) {
    return true;
  }
  return false;
}

void check_bad_batches(Harness& harness) {
  const Floats input(8);
  Floats output(8);
  const Floats p = {0.5F, 0.5F};
  const auto refused = [&](const Batch& batch) {
    return throws<std::invalid_argument>(batch, harness.options);
  };
  harness.expect(!refused({input, output, p, 4}), "a batch that just fits runs");
  harness.expect(refused({input, output, p, 0}), "an empty vocabulary is refused");
  harness.expect(refused({input, output, {}, 4}), "an empty batch is refused");
  harness.expect(refused({input, output, p, 4, 3}), "a short stride is refused");
  harness.expect(refused({input, output, p, 4, 5}), "a short buffer is refused");
  harness.expect(refused({input, output, p, 4, SIZE_MAX}), "a stride that overflows is refused");
  harness.expect(refused({output, output, p, 4}), "overlapping buffers are refused");
  if (!gpu_name()) {
    harness.expect(throws<std::runtime_error>({input, output, p, 4}, {.executor = Executor::cuda}),
                   "asking for CUDA with no GPU is an error");
  }
}

}  // namespace

void test_launcher(Harness& harness) {
  for (const Kernel kernel : all_kernels) {
    harness.expect(kernel_named(name(kernel)) == kernel, "a kernel is found by its name");
    check_row_stride(harness, kernel);
  }
  harness.expect(!kernel_named("sort"), "an unknown name finds no kernel");
  check_bad_batches(harness);
}

}  // namespace qualify::kernels::test
