// Just enough of a test framework that kernels/ needs no library.
#pragma once

#include <cstring>
#include <iostream>
#include <limits>
#include <random>
#include <string_view>
#include <vector>

#include "qualify/kernels/top_p.hpp"

namespace qualify::kernels::test {

inline constexpr float inf = std::numeric_limits<float>::infinity();

using Floats = std::vector<float>;

inline bool same_bits(const Floats& a, const Floats& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(float)) == 0;
}

inline Floats normal_row(std::size_t size, unsigned seed, float spread = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal(0, spread);
  Floats row(size);
  for (float& logit : row) {
    logit = normal(random);
  }
  return row;
}

struct Result {
  Launch launch;
  Floats output;
};

// Each test runs once for each executor.
struct Harness {
  Options options;
  bool brief = false;  // leaves out the longest row, for slow checkers
  int checks = 0;
  int failures = 0;

  void expect(bool holds, std::string_view what) {
    ++checks;
    if (!holds) {
      ++failures;
      std::cerr << "FAILED: " << what << '\n';
    }
  }

  // The output starts as a value that no kernel writes.
  Result run(Kernel kernel, const Floats& input, const Floats& p) const {
    Floats output(input.size(), 12345);
    const auto vocabulary = static_cast<std::uint32_t>(input.size() / p.size());
    return {launch(kernel, {input, output, p, vocabulary}, options), std::move(output)};
  }
};

void test_exact(Harness& harness);
void test_split(Harness& harness);
void test_launcher(Harness& harness);

}  // namespace qualify::kernels::test
