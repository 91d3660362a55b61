// Rows, masks and oracles for the sampling tests. The oracles share no code with what they check.
#pragma once

#include <mpfr.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "qualify/kernels/top_p.hpp"
#include "qualify/top_p/reference.hpp"
#include "qualify/top_p/summary.hpp"

namespace qualify::top_p::test {

inline constexpr float inf = std::numeric_limits<float>::infinity();

using Tokens = std::vector<Token>;

// A 256-bit number.
class Real {
 public:
  explicit Real(double value = 0) {
    mpfr_init2(value_, 256);
    mpfr_set_d(value_, value, MPFR_RNDN);
  }
  Real(const Real&) = delete;
  Real& operator=(const Real&) = delete;
  ~Real() { mpfr_clear(value_); }

  mpfr_ptr operator*() { return value_; }
  double rounded() const { return mpfr_get_d(value_, MPFR_RNDN); }

 private:
  mpfr_t value_;
};

inline double correctly_rounded(int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t), double x) {
  Real value(x);
  function(*value, *value, MPFR_RNDN);
  return value.rounded();
}

inline std::vector<float> normal_row(std::uint64_t seed, std::uint32_t vocabulary) {
  return generate_logits(seed, {}, {vocabulary, 1}, 1).values;
}

// The finite tokens in the reference order.
inline Tokens sorted_tokens(std::span<const float> row) {
  Tokens order(row.size());
  std::iota(order.begin(), order.end(), 0);
  const float* const logits = row.data();
  std::erase_if(order, [=](Token token) { return logits[token] == -inf; });
  std::stable_sort(order.data(), order.data() + order.size(),
                   [=](Token a, Token b) { return logits[a] > logits[b]; });
  return order;
}

// A kernel's output that keeps just these tokens.
inline std::vector<float> keeping(std::span<const float> row, std::span<const Token> tokens) {
  std::vector<float> output(row.size(), -inf);
  for (const Token token : tokens) {
    output[token] = row[token];
  }
  return output;
}

struct KernelRun {
  kernels::Launch launch;
  std::vector<RowSummary> rows;
};

inline KernelRun run_kernel(kernels::Kernel kernel, const Logits& logits,
                            std::span<const float> p) {
  std::vector<float> output(logits.values.size());
  return {launch(kernel, {logits.values, output, p, logits.shape.vocabulary}),
          summarize(logits, output)};
}

inline Logits one_row(const std::vector<float>& row) {
  return {{static_cast<std::uint32_t>(row.size()), 1}, row};
}

inline RowSummary summary_of(const Reference& reference) {
  return {.kept = {.through = reference.last_token}};
}

}  // namespace qualify::top_p::test
