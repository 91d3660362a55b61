// The split kernels show the behaviour of the originals, defects included.
#include <algorithm>
#include <cmath>

#include "harness.hpp"
#include "split/kernels.hpp"

namespace qualify::kernels::test {
namespace {

std::ptrdiff_t kept_count(const Floats& output) {
  return std::ranges::count_if(output, [](float logit) { return logit != -inf; });
}

void check_huge_logit(Harness& harness) {
  Floats row = normal_row(20000, 1);
  const auto kept = [&](Kernel kernel, float logit) {
    row[13] = logit;
    return kept_count(harness.run(kernel, row, {0.95F}).output);
  };
  harness.expect(kept(Kernel::split_stock, 1e6F) == 1, "stock keeps a large logit");
  harness.expect(kept(Kernel::split_stock, 1e9F) == 0, "stock masks the whole row at 1e9");
  harness.expect(kept(Kernel::split_patched, 1e9F) == 1, "the patch keeps that token");
}

void check_untouched_rows(Harness& harness, Kernel kernel) {
  const Floats input = {3, 1, 2, 4, 4, 4, -inf, -inf, -inf, 1, inf, 0};
  harness.expect(same_bits(harness.run(kernel, input, {1, 0.5F, 0.5F, 0.5F}).output, input),
                 "split leaves p = 1, uniform, masked and +inf rows untouched");
  const Floats output = harness.run(kernel, {1, NAN, 0, 3, 0, 1}, {0.5F, 0.5F}).output;
  harness.expect(same_bits({output.begin() + 3, output.end()}, {3, -inf, -inf}),
                 "a NaN harms no other row of split");
}

void check_tie_budget(Harness& harness, Kernel kernel) {
  Floats row(5000, -inf);
  row[0] = 2;
  row[1] = -3;
  row[10] = row[2500] = row[2501] = row[4999] = 1;  // 0.148 each, after the first token's 0.403
  Floats expected = row;
  expected[1] = expected[2501] = expected[4999] = -inf;
  harness.expect(same_bits(harness.run(kernel, row, {0.6F}).output, expected),
                 "split gives its tie budget to the lowest ids, across slices");
}

void check_ordinary_rows(Harness& harness, Kernel kernel, std::uint32_t sm_count) {
  const Floats input = normal_row(std::size_t{2} * 40009, sm_count);
  const Floats p = {0.95F, 0.5F};
  Harness sliced{harness.options};
  sliced.options.sm_count = sm_count;
  const Floats output = sliced.run(kernel, input, p).output;
  const auto surplus = kept_count(output) - kept_count(harness.run(Kernel::exact, input, p).output);
  harness.expect(surplus >= -2 && surplus <= 30, "split keeps about as many as exact");

  sliced.options = {.executor = Executor::host, .sm_count = sm_count, .host_threads = 1};
  harness.expect(same_bits(output, sliced.run(kernel, input, p).output),
                 "split gives the same bits as on one host thread, in order");
}

}  // namespace

void test_split(Harness& harness) {
  harness.expect(split::slice_count(4, 188) == 32 && split::slice_count(64, 188) == 2 &&
                     split::slice_count(64, 256) == 4 && split::slice_count(200, 188) == 1,
                 "slices follow the SM count");
  check_huge_logit(harness);
  for (const Kernel kernel : {Kernel::split_stock, Kernel::split_patched}) {
    check_untouched_rows(harness, kernel);
    check_tie_budget(harness, kernel);
    for (const std::uint32_t sm_count : {1, 4, 188}) {
      check_ordinary_rows(harness, kernel, sm_count);
    }
  }
}

}  // namespace qualify::kernels::test
