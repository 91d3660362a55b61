#include "qualify/top_p/summary.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "elementwise.hpp"
#include "order.hpp"
#include "parallel.hpp"
#include "row_passes.hpp"

namespace qualify::top_p {
namespace {

// For a kernel that kept everything above `logit` and nothing below it.
KeptSet threshold_set(std::span<const float> input, std::span<const float> output, float logit) {
  KeptSet kept;
  for (const Token tie : tokens_in_band(input, {logit, logit}, input.size())) {
    if (std::isfinite(output[tie])) {
      kept.through = tie;
    } else {
      kept.flipped.push_back(tie);
    }
  }
  std::erase_if(kept.flipped, [&](Token tie) { return tie > kept.through; });
  return kept;
}

// Starts from the prefix of the same size, so that each misplaced token costs two exceptions.
KeptSet scattered_set(std::span<const float> input, std::span<const float> output,
                      std::uint32_t count) {
  std::vector<Rank> order(input.size());
  for (Token token = 0; token < input.size(); ++token) {
    order[token] = rank_of(input, token);
  }
  std::nth_element(order.begin(), order.begin() + count - 1, order.end());
  const Rank last = order[count - 1];

  KeptSet kept{.through = token_of(last)};
  for (Token token = 0; token < input.size(); ++token) {
    if (std::isfinite(output[token]) != (rank_of(input, token) <= last)) {
      kept.flipped.push_back(token);
    }
  }
  return kept;
}

void require_same_size(std::span<const float> input, std::span<const float> output) {
  if (input.size() != output.size()) {
    throw std::invalid_argument("a kernel's output must have the size of its input");
  }
}

}  // namespace

RowSummary summarize(std::span<const float> input, std::span<const float> output) {
  require_same_size(input, output);
  const OutputScan scan = scan_output(input, output);
  RowSummary summary;
  if (scan.altered != 0) {
    Token token = 0;
    while (!is_altered(input[token], output[token])) {
      ++token;
    }
    summary.first_altered = token;
  }
  if (scan.kept > 0) {
    const float lowest_kept = logit_of(scan.lowest_kept_key);
    summary.kept = scan.lowest_kept_key >= scan.highest_dropped_key && !std::isnan(lowest_kept)
                       ? threshold_set(input, output, lowest_kept)
                       : scattered_set(input, output, scan.kept);
  }
  return summary;
}

std::vector<RowSummary> summarize(const Logits& input, std::span<const float> output,
                                  unsigned threads) {
  require_same_size(input.values, output);
  const std::size_t vocabulary = input.shape.vocabulary;
  std::vector<RowSummary> rows(input.shape.batch);
  parallel_for(rows.size(), threads, [&](std::size_t row) {
    rows[row] = summarize(input.row(row), output.subspan(row * vocabulary, vocabulary));
  });
  return rows;
}

}  // namespace qualify::top_p
