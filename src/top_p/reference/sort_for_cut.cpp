#include <algorithm>
#include <vector>

#include "cut.hpp"
#include "exact_sum.hpp"
#include "order.hpp"
#include "portable_math.hpp"

namespace qualify::top_p {

Cut sort_for_cut(std::span<const float> row, float maximum, float p) {
  constexpr float ambiguity_band = 0x1p-44F;
  const auto weight = [&](Token token) { return portable::exp(double{row[token]} - maximum); };

  std::vector<Rank> order;
  ExactSum target;
  ExactSum band;
  for (Token token = 0; token < row.size(); ++token) {
    if (row[token] != masked) {
      order.push_back(rank_of(row, token));
      target.add(weight(token), p);
      band.add(weight(token), ambiguity_band);
    }
  }
  std::sort(order.begin(), order.end());

  std::uint32_t count = 0;
  ExactSum before;
  ExactSum reached;
  while (reached < target) {
    before = reached;
    reached.add(weight(token_of(order[count++])));
  }
  const bool all_equal = row[token_of(order.back())] == maximum;
  const bool clear = target + band < reached && (count == 1 || before + band < target);
  return {count, token_of(order[count - 1]), all_equal || clear};
}

}  // namespace qualify::top_p
