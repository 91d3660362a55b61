// The search of vLLM's split top-p: for a probability threshold, among eight pivots a round. Blocks
// store only partial results, and each later launch replays the search from them. Its flaws, such
// as the tie band that merges distinct values, are the subject of the experiment and must stay.
#pragma once

#include "block.hpp"

namespace qualify::kernels::split {

inline constexpr std::uint32_t max_slices = 32;
inline constexpr std::uint32_t max_rounds = 5;
inline constexpr std::uint32_t pivot_count = 8;

struct SliceStats {
  float maximum;
  float least_finite;
  float weight;  // the sum of exp(x - maximum)
};

// Of the tokens whose probability exceeds a pivot.
struct Tally {
  float mass;
  float least;
  std::uint32_t ties;  // with the least
};

struct RowScratch {
  SliceStats stats[max_slices];
  Tally tallies[max_rounds][pivot_count][max_slices];
};

struct Arguments {
  Rows rows;
  RowScratch* scratch;
  std::uint32_t slices;
  std::uint32_t slice_size;
  std::uint32_t rounds_done;
  bool patched;
};

// Good to about 1 ULP up to x = 88, and 0 below -87. Unlike expf, it gives the same bits on the
// host and on every GPU.
QUALIFY_DEVICE float exp32(float x) {
  const float rounded = x * 1.44269504F + 0x1.8p23F;
  const float n = rounded - 0x1.8p23F;
  const float r = (x - n * 0x1.62e4p-1F) - n * 0x1.7f7d1cp-20F;
  const float high = 1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040));
  const float tail = r * r * (0.5F + r * (1.0F / 6 + r * (1.0F / 24 + r * high)));
  const auto scale = bits_as<float>((bits_as<std::uint32_t>(rounded) + 127) << 23);
  return x < -87 ? 0 : (1 + (r + tail)) * scale;
}

QUALIFY_DEVICE float log32(float x) {
  return static_cast<float>(log(static_cast<double>(x)));
}

QUALIFY_DEVICE bool tied(float a, float b) {
  return fabsf(a - b) < 1e-9F;
}

struct Softmax {
  float maximum;
  float total;

  QUALIFY_DEVICE float operator()(float logit) const { return exp32(logit - maximum) / total; }
};

struct Search {
  Softmax softmax;
  float low;
  float high;
  bool finished;
  // The best pivot so far. If the search finishes with none, the row is left untouched.
  const Tally* slice_tallies;
  float threshold;
  Tally tally;

  QUALIFY_DEVICE float pivot(std::uint32_t index) const {
    return low * exp32(log32(high / low) * static_cast<float>(index + 1) / (pivot_count + 1));
  }
};

struct RoundTotals {
  float pivots[pivot_count];
  Tally tallies[pivot_count];
};

QUALIFY_DEVICE Search start_search(const SliceStats* stats, std::uint32_t slices, float p) {
  Search search{};
  Softmax& softmax = search.softmax;
  softmax.maximum = minus_infinity;
  float least = -minus_infinity;
  for (std::uint32_t s = 0; s < slices; ++s) {
    softmax.maximum = greater(softmax.maximum, stats[s].maximum);
    least = lesser(least, stats[s].least_finite);
  }
  if (p >= 1 || softmax.maximum == minus_infinity) {
    search.finished = true;
    return search;
  }
  for (std::uint32_t s = 0; s < slices; ++s) {
    softmax.total += stats[s].weight * exp32(stats[s].maximum - softmax.maximum);
  }
  search.high = 1 / softmax.total;
  search.low = greater(softmax(least), 1e-30F);
  search.finished = !(search.high > search.low * (1 + 1e-6F));
  return search;
}

QUALIFY_DEVICE Tally join_slices(const Tally* tallies, std::uint32_t slices) {
  Tally total{0, 1, 0};
  for (std::uint32_t s = 0; s < slices; ++s) {
    total.mass += tallies[s].mass;
    total.least = lesser(total.least, tallies[s].least);
  }
  for (std::uint32_t s = 0; s < slices; ++s) {
    total.ties += tied(tallies[s].least, total.least) ? tallies[s].ties : 0;
  }
  return total;
}

QUALIFY_DEVICE void advance(Search& search, const RoundTotals& round,
                            const Tally (*slice_tallies)[max_slices], float p) {
  for (std::uint32_t j = 0; j < pivot_count; ++j) {
    const float pivot = round.pivots[j];
    const Tally tally = round.tallies[j];
    if (!(tally.mass >= p)) {
      search.high = lesser(search.high, pivot);
      continue;
    }
    search.low = greater(search.low, pivot);
    const bool boundary = tally.mass - tally.least * static_cast<float>(tally.ties) < p;
    if (boundary || (!search.finished && pivot > search.threshold)) {
      search.slice_tallies = slice_tallies[j];
      search.threshold = pivot;
      search.tally = tally;
      search.finished = boundary;
    }
  }
  search.finished = search.finished || search.high <= search.low * (1 + 1e-7F);
}

// The state after `arguments.rounds_done` rounds.
template <class Block>
QUALIFY_DEVICE Search replay(Block& block, RoundTotals& totals, const Arguments& arguments,
                             std::uint32_t row) {
  const RowScratch& scratch = arguments.scratch[row];
  const float p = arguments.rows.p[row];
  Search search = start_search(scratch.stats, arguments.slices, p);
  for (std::uint32_t round = 0; round < arguments.rounds_done && !search.finished; ++round) {
    block.for_each(pivot_count, [&](std::uint32_t j) {
      totals.pivots[j] = search.pivot(j);
      totals.tallies[j] = join_slices(scratch.tallies[round][j], arguments.slices);
    });
    advance(search, totals, scratch.tallies[round], p);
  }
  return search;
}

}  // namespace qualify::kernels::split
