#include "qualify/top_p/reference.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "cut.hpp"
#include "order.hpp"
#include "parallel.hpp"
#include "row_passes.hpp"

namespace qualify::top_p {
namespace {

Selection select_all_finite(std::span<const float> row, WeightScale scale) {
  std::uint32_t count = 0;
  Rank last = 0;
  for (Token token = 0; token < row.size(); ++token) {
    if (row[token] != masked) {
      ++count;
      last = std::max(last, rank_of(row, token));
    }
  }
  return {weigh_row(row, scale, masked).total, Cut{count, token_of(last), true}};
}

}  // namespace

std::string_view name(Status status) {
  switch (status) {
    case Status::certified:
      return "certified";
    case Status::ambiguous:
      return "ambiguous";
    case Status::invalid_p:
      return "invalid_p";
    case Status::nan_logit:
      return "nan_logit";
    case Status::positive_infinity:
      return "positive_infinity";
    case Status::no_finite_logit:
      return "no_finite_logit";
  }
  throw std::invalid_argument("not a reference status");
}

Reference reference(std::span<const float> row, float p) {
  if (row.size() > max_vocabulary) {
    throw std::invalid_argument("a row of logits may hold at most 2^24 tokens");
  }
  if (!(p > 0 && p <= 1)) {
    return {.status = Status::invalid_p};
  }
  const float maximum = row_maximum(row);
  if (std::isnan(maximum)) {
    return {.status = Status::nan_logit};
  }
  if (std::isinf(maximum)) {
    return {.status = maximum > 0 ? Status::positive_infinity : Status::no_finite_logit};
  }

  const auto scale = WeightScale::for_row(maximum, row.size());
  const Selection selection = p == 1 ? select_all_finite(row, scale) : select_cut(row, scale, p);
  const Cut cut = selection.cut ? *selection.cut : sort_for_cut(row, maximum, p);
  return {.status = cut.certified ? Status::certified : Status::ambiguous,
          .count = cut.count,
          .last_token = cut.last_token,
          .total_weight = std::ldexp(static_cast<double>(selection.total_weight), -scale.bits),
          .maximum = maximum};
}

std::vector<Reference> reference(const Logits& logits, std::span<const float> p, unsigned threads) {
  if (p.size() != logits.shape.batch) {
    throw std::invalid_argument("the reference needs one p for each row");
  }
  std::vector<Reference> rows(p.size());
  parallel_for(rows.size(), threads,
               [&](std::size_t row) { rows[row] = reference(logits.row(row), p[row]); });
  return rows;
}

}  // namespace qualify::top_p
