// The exact kernel against a sort in long double, on rows made to reach each of its paths.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "exact/weights.hpp"
#include "harness.hpp"

namespace qualify::kernels::test {
namespace {

Floats masked_by_sorting(const Floats& row, float p) {
  std::vector<std::size_t> order(row.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return row[a] > row[b]; });
  const auto weight = [&](std::size_t token) {
    return std::exp(double{row[token]} - row[order[0]]);
  };
  long double total = 0;
  for (const std::size_t token : order) {
    total += weight(token);
  }
  Floats output(row.size(), -inf);
  long double reached = 0;
  for (std::size_t i = 0; i < order.size() && (p == 1 || reached < total * p); ++i) {
    output[order[i]] = row[order[i]];
    reached += weight(order[i]);
  }
  return output;
}

template <class Change>
Floats normal_row_with(Change change) {
  Floats row = normal_row(25013, 1);
  for (std::size_t i = 0; i < row.size(); ++i) {
    row[i] = change(i, row[i]);
  }
  return row;
}

void check_family(Harness& harness, const std::string& family, const Floats& row,
                  const Floats& p = {1e-45F, 0.3F, 0.95F, 0.99999994F, 1}) {
  Floats input;
  Floats expected;
  for (const float each : p) {
    const Floats masked = masked_by_sorting(row, each);
    input.insert(input.end(), row.begin(), row.end());
    expected.insert(expected.end(), masked.begin(), masked.end());
  }
  const Result result = harness.run(Kernel::exact, input, p);
  harness.expect(same_bits(result.output, expected), "exact matches a sort on " + family);
  // The launcher would hide a kernel that gave up on everything. Only p next to 1 may be too close.
  harness.expect(result.launch.flagged_rows <= std::ranges::count(p, 0.99999994F),
                 "exact decides by itself on " + family);
}

void check_families(Harness& harness) {
  for (const unsigned size : {1, 2, 33, 257, 2049, 10240, 10241}) {
    check_family(harness, std::to_string(size) + " tokens", normal_row(size, size));
  }
  check_family(harness, "a full vocabulary", normal_row(154856, 2), {0.95F});
  check_family(harness, "a peaked row", normal_row(25013, 3, 6));
  check_family(harness, "one crowded bin", normal_row(25013, 4, 1e-3F));
  check_family(harness, "subnormal logits", normal_row(5003, 5, 1e-43F));
  check_family(harness, "equal logits", Floats(25013, -7));
  check_family(harness, "many ties and both zeros",
               normal_row_with([](auto, float x) { return std::round(x); }));
  check_family(harness, "a huge logit",
               normal_row_with([](auto i, float x) { return i == 20011 ? 1e9F : x; }));
  check_family(harness, "the widest range",
               normal_row_with([](auto, float x) { return std::copysign(3.4e38F, x); }));
  check_family(harness, "whole masked slices",
               normal_row_with([](auto i, float x) { return i < 21000 ? -inf : x; }));
  check_family(harness, "few finite logits",
               normal_row_with([](auto i, float x) { return i % 9001 == 5 ? x : -inf; }));
  check_family(harness, "a subnormal tail",
               normal_row_with([](auto i, float x) { return i % 100 == 0 ? x : x * 300 - 720; }));
}

// Also enough tokens to overflow a careless total, and to make slices grow.
void check_longest_rows(Harness& harness) {
  Floats row(3'000'001, 0);
  const Result result = harness.run(Kernel::exact, row, {0.5F});
  std::fill(row.begin() + 1'500'001, row.end(), -inf);
  harness.expect(same_bits(result.output, row), "exact keeps the first half of 3,000,001 ties");
}

void check_flags(Harness& harness) {
  const Result result =
      harness.run(Kernel::exact, {7, 7, 7, 7, 0, -inf, 0, -28, 0, 2, 1, -1}, {0.5F, 0.5F, 0.8F});
  harness.expect(result.launch.flagged_rows == 2, "exact flags rows that meet p almost exactly");
  harness.expect(same_bits(result.output, {7, 7, -inf, -inf, 0, -inf, 0, -inf, -inf, 2, 1, -inf}),
                 "the launcher finishes flagged rows");
}

void check_refusals(Harness& harness) {
  const Floats input = {1, -NAN, 1, inf, -inf, -inf, 1, 0, 1, 0, 1, 0, 1, 0};
  Floats expected = input;
  expected.back() = -inf;
  const Result result = harness.run(Kernel::exact, input, {0.5F, 0.5F, 0.5F, 0, 2, NAN, 0.5F});
  harness.expect(result.launch.refused_rows == 6, "exact counts refused rows");
  harness.expect(same_bits(result.output, expected), "a refused row is copied and harms no other");
}

void check_error_bound(Harness& harness) {
  const exact::Weigher weigh(1.5F, 1);
  bool within = true;
  for (int i = 0; i < 100000; ++i) {
    const float logit = 1.5F - static_cast<float>(i) * 0.00043F;
    const double truth = std::exp(double{logit} - 1.5) * static_cast<double>(weigh(1.5F));
    within = within && std::abs(static_cast<double>(weigh(logit)) - truth) <= 0.5 + truth * 0x1p-36;
  }
  harness.expect(within, "weights keep the error bound that the margin assumes");
}

}  // namespace

void test_exact(Harness& harness) {
  check_families(harness);
  if (!harness.brief) {
    check_longest_rows(harness);
  }
  check_flags(harness);
  check_refusals(harness);
  check_error_bound(harness);
}

}  // namespace qualify::kernels::test
