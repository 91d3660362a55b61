// Forced cases: one token of every row gets a logit so large that it alone may be kept. A kernel
// whose threshold rounds to that logit masks the whole row.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "qualify/sampling/logits.hpp"
#include "qualify/sampling/summary.hpp"

namespace qualify::sampling {

// A logit bias of 1e9, at temperatures 1 and 0.6.
inline constexpr std::array<float, 2> forced_logits = {1e9F, static_cast<float>(1e9 / 0.6)};

Token forced_token(std::uint32_t vocabulary);

// Sets forced_token() of every row to `logit`.
void force(Logits& logits, float logit);

struct ForcedGrade {
  // The first row that stock did not turn wholly to -inf.
  std::optional<std::uint32_t> stock_survived_row;
  // The first row where the patch did not keep the forced token alone, bits unchanged.
  std::optional<std::uint32_t> patch_failed_row;

  bool stock_shows_defect() const { return !stock_survived_row; }
  bool patch_passed() const { return !patch_failed_row; }
};

// `forced` is the kernels' input. Throws std::invalid_argument as grade() does.
ForcedGrade grade_forced(const Logits& forced, std::span<const RowSummary> stock,
                         std::span<const RowSummary> patch);

}  // namespace qualify::sampling
