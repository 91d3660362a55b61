#include "deviation.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <vector>

#include "order.hpp"
#include "portable_math.hpp"
#include "row_passes.hpp"

namespace qualify::top_p {
namespace {

// The ranks on which `kept` and the prefix through `last` disagree, in order. Two prefixes differ
// only between their ends, so this visits few tokens one by one when the kernel is nearly right.
std::vector<Rank> disagreements(std::span<const float> row, const KeptSet& kept, Token last) {
  const Rank reference_end = rank_of(row, last) + 1;
  const Rank kept_end = kept.through ? rank_of(row, *kept.through) + 1 : 0;
  const float kept_logit = kept.through ? row[*kept.through] : -masked;

  std::vector<Token> between;
  if (kept_end != reference_end) {
    const Band band{std::min(kept_logit, row[last]), std::max(kept_logit, row[last])};
    between = tokens_in_band(row, band, row.size());
    std::erase_if(between, [&](Token token) {
      return (rank_of(row, token) < kept_end) == (rank_of(row, token) < reference_end);
    });
  }
  std::vector<Rank> ranks;
  std::set_symmetric_difference(between.begin(), between.end(), kept.flipped.begin(),
                                kept.flipped.end(), std::back_inserter(ranks));
  for (Rank& rank : ranks) {
    rank = rank_of(row, token_of(rank));
  }
  std::sort(ranks.begin(), ranks.end());
  return ranks;
}

void find_gap(std::span<const float> row, const KeptSet& kept, Deviation& deviation) {
  const std::vector<Token> members = kept_tokens(kept, row);
  Rank last_kept = 0;
  Rank first_dropped = UINT64_MAX;
  auto member = members.begin();
  for (Token token = 0; token < row.size(); ++token) {
    if (member != members.end() && *member == token) {
      last_kept = std::max(last_kept, rank_of(row, token));
      ++member;
    } else {
      first_dropped = std::min(first_dropped, rank_of(row, token));
    }
  }
  if (first_dropped < last_kept) {
    deviation.first_gap = token_of(first_dropped);
    deviation.gaps_are_ties = row[token_of(first_dropped)] == row[token_of(last_kept)];
  }
}

}  // namespace

void require_fit(Shape shape, std::span<const RowSummary> summaries) {
  const auto fits = [&](const RowSummary& summary) {
    const auto& [through, flipped] = summary.kept;
    return through < shape.vocabulary && summary.first_altered < shape.vocabulary &&
           (flipped.empty() || flipped.back() < shape.vocabulary) &&
           std::adjacent_find(flipped.begin(), flipped.end(), std::greater_equal{}) ==
               flipped.end();
  };
  if (summaries.size() != shape.batch || !std::all_of(summaries.begin(), summaries.end(), fits)) {
    throw std::invalid_argument("a kernel's summaries do not fit the shape of its logits");
  }
}

Deviation measure_deviation(std::span<const float> row, const Reference& reference,
                            const KeptSet& kept) {
  const Rank last = rank_of(row, reference.last_token);
  const float cut_logit = row[reference.last_token];
  const auto weight = [&](float logit) { return portable::exp(double{logit} - reference.maximum); };

  Deviation deviation;
  double misplaced = 0;
  int surplus_ties = 0;  // only tokens tied with the cut can stand in for each other
  for (const Rank rank : disagreements(row, kept, reference.last_token)) {
    const Token token = token_of(rank);
    const bool extra = rank > last;
    if (extra && deviation.extra++ == 0) {
      deviation.first_extra = token;
    }
    if (!extra && deviation.missing++ == 0) {
      deviation.first_missing = token;
    }
    if (row[token] == cut_logit) {
      surplus_ties += extra ? 1 : -1;
    } else {
      misplaced += weight(row[token]);
    }
  }
  deviation.count = reference.count + deviation.extra - deviation.missing;
  deviation.mass_error =
      (misplaced + std::abs(surplus_ties) * weight(cut_logit)) / reference.total_weight;
  if (!kept.flipped.empty()) {
    find_gap(row, kept, deviation);
  }
  return deviation;
}

}  // namespace qualify::top_p
