#include "qualify/sampling/forced.hpp"

#include <algorithm>

#include "deviation.hpp"

namespace qualify::sampling {

Token forced_token(std::uint32_t vocabulary) {
  // The published cases put it near the end of the larger vocabulary, in a row's last slice.
  return vocabulary == 154856 ? 154842 : std::min<Token>(13, vocabulary - 1);
}

void force(Logits& logits, float logit) {
  const std::size_t vocabulary = logits.shape.vocabulary;
  for (std::size_t at = forced_token(logits.shape.vocabulary); at < logits.values.size();
       at += vocabulary) {
    logits.values[at] = logit;
  }
}

ForcedGrade grade_forced(const Logits& forced, std::span<const RowSummary> stock,
                         std::span<const RowSummary> patch) {
  require_fit(forced.shape, stock);
  require_fit(forced.shape, patch);
  const auto first_row_without = [&](std::span<const RowSummary> summaries,
                                     const std::vector<Token>& expected) {
    for (std::uint32_t row = 0; row < forced.shape.batch; ++row) {
      const RowSummary& summary = summaries[row];
      if (summary.first_altered || kept_tokens(summary.kept, forced.row(row)) != expected) {
        return std::optional(row);
      }
    }
    return std::optional<std::uint32_t>();
  };
  return {.stock_survived_row = first_row_without(stock, {}),
          .patch_failed_row = first_row_without(patch, {forced_token(forced.shape.vocabulary)})};
}

}  // namespace qualify::sampling
