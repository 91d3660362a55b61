#include <algorithm>
#include <array>
#include <bit>
#include <memory>

#include "cut.hpp"
#include "order.hpp"

namespace qualify::top_p {
namespace {

// The tokens that may yet be the last one kept, and what is known to precede them.
class Candidates {
 public:
  Candidates(std::span<const float> row, WeightScale scale, Band band)
      : logits_(std::make_unique_for_overwrite<float[]>(row.size() + vector_slack)),
        row_weights_(weigh_row(row, scale, band.high)),
        counts_(gather_band(row, band, logits_.get())),
        weights_(std::make_unique_for_overwrite<std::uint64_t[]>(counts_.inside + vector_slack)) {
    weigh({logits_.get(), counts_.inside}, scale, weights_.get());
  }

  // Narrows them to the tied tokens whose weight takes the running sum to `target`. False if that
  // happens outside the band.
  bool narrow_to(std::uint64_t target) {
    if (counts_.inside == 0 || weight_before() >= target) {
      return false;
    }
    for (;;) {
      std::uint32_t lowest = UINT32_MAX;
      std::uint32_t highest = 0;
      for (std::size_t i = 0; i < counts_.inside; ++i) {
        lowest = std::min(lowest, key_of(logits_[i]));
        highest = std::max(highest, key_of(logits_[i]));
      }
      if (!keep_one_bin(lowest, highest, target)) {
        return false;
      }
      if (lowest == highest) {
        return true;
      }
    }
  }

  std::uint64_t total_weight() const { return row_weights_.total; }
  std::uint64_t weight_before() const { return row_weights_.above; }
  std::size_t count_before() const { return counts_.above; }
  float logit() const { return logits_[0]; }
  std::uint64_t weight() const { return weights_[0]; }

 private:
  static constexpr int digit_bits = 8;

  // One round of a radix selection over the keys from `lowest` to `highest`.
  bool keep_one_bin(std::uint32_t lowest, std::uint32_t highest, std::uint64_t target) {
    const int shift = std::max(static_cast<int>(std::bit_width(highest - lowest)) - digit_bits, 0);
    const auto bin_of = [&](float x) { return (highest - key_of(x)) >> shift; };
    const std::size_t size = counts_.inside;

    std::array<std::uint64_t, 1 << digit_bits> bins{};
    std::array<std::uint32_t, 1 << digit_bits> sizes{};
    for (std::size_t i = 0; i < size; ++i) {
      const std::uint32_t bin = bin_of(logits_[i]);
      bins[bin] += weights_[i];
      ++sizes[bin];
    }
    std::uint32_t chosen = 0;
    while (row_weights_.above + bins[chosen] < target) {
      row_weights_.above += bins[chosen];
      counts_.above += sizes[chosen];
      if (++chosen == bins.size()) {
        return false;
      }
    }

    const float high = logit_of(highest - (chosen << shift));
    const float low = logit_of(highest - std::min(((chosen + 1) << shift) - 1, highest - lowest));
    counts_.inside = 0;
    for (const Token i : tokens_in_band({logits_.get(), size}, {low, high}, size)) {
      logits_[counts_.inside] = logits_[i];
      weights_[counts_.inside++] = weights_[i];
    }
    return true;
  }

  std::unique_ptr<float[]> logits_;
  RowWeights row_weights_;
  BandCounts counts_;
  std::unique_ptr<std::uint64_t[]> weights_;
};

}  // namespace

Selection select_cut(std::span<const float> row, WeightScale scale, float p) {
  Candidates candidates(row, scale, bracket_cut(row, scale.maximum, p));
  const std::uint64_t total = candidates.total_weight();
  const std::uint64_t target =
      std::max<std::uint64_t>(static_cast<std::uint64_t>(static_cast<double>(total) * p), 1);
  if (!candidates.narrow_to(target)) {
    candidates = Candidates(row, scale, all_finite);
    candidates.narrow_to(target);
  }

  const std::uint64_t weight = candidates.weight();
  const std::uint64_t ties = (target - candidates.weight_before() + weight - 1) / weight;
  const std::uint64_t reached = candidates.weight_before() + ties * weight;
  const auto count = static_cast<std::uint32_t>(candidates.count_before() + ties);

  // Twice the most that the weights' errors can move a gap. The spare half covers the rounding of
  // the target and the band of ambiguity, which are far smaller.
  const std::uint64_t margin = (total >> (weight_accuracy_bits - 1)) + row.size();
  if (reached - target <= margin || (count > 1 && target - (reached - weight) <= margin)) {
    return {total, std::nullopt};
  }
  const Token last = tokens_in_band(row, {candidates.logit(), candidates.logit()}, ties).back();
  return {total, Cut{count, last, true}};
}

}  // namespace qualify::top_p
