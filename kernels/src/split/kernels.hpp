// vLLM's split top-p before and after its pull request 58231: statistics, five rounds and a mask,
// each with one block for a slice of a row.
#pragma once

#include "block.hpp"
#include "split/search.hpp"

namespace qualify::kernels::split {

struct Stats {
  struct Shared {};

  template <class Block>
  QUALIFY_DEVICE static void run(Block& block, Shared&, const Arguments& arguments, Place place) {
    constexpr std::uint32_t tile_size = 8192;
    const Slice slice = slice_at(arguments.rows, place, arguments.slice_size);
    SliceStats stats{minus_infinity, -minus_infinity, 0};
    for (std::uint32_t start = 0; start < slice.size; start += tile_size) {
      const float* const tile = slice.input + start;
      const std::uint32_t size = lesser(tile_size, slice.size - start);
      const float maximum =
          block.reduce(size, stats.maximum, Greatest{}, [&](std::uint32_t i) { return tile[i]; });
      if (maximum == minus_infinity) {
        continue;
      }
      stats.least_finite = block.reduce(size, stats.least_finite, Least{}, [&](std::uint32_t i) {
        return tile[i] == minus_infinity ? -minus_infinity : tile[i];
      });
      const float weight = block.reduce(size, 0.0F, Sum{},
                                        [&](std::uint32_t i) { return exp32(tile[i] - maximum); });
      stats.weight = stats.weight * exp32(stats.maximum - maximum) + weight;
      stats.maximum = maximum;
    }
    block.single([&] { arguments.scratch[place.row].stats[place.slice] = stats; });
  }
};

// Each warp takes one pivot.
struct Round {
  static_assert(pivot_count == block_warps);
  static constexpr std::uint32_t tile_size = 2048;

  struct Shared {
    RoundTotals round;
    float tile[tile_size];
  };

  template <class Warp>
  QUALIFY_DEVICE static void add_tile(Warp& warp, const float* q, std::uint32_t size, float pivot,
                                      Tally& tally) {
    const float mass =
        warp.reduce(size, 0.0F, Sum{}, [&](std::uint32_t i) { return q[i] > pivot ? q[i] : 0.0F; });
    const float least = warp.reduce(size, 1.0F, Least{},
                                    [&](std::uint32_t i) { return q[i] > pivot ? q[i] : 1.0F; });
    std::uint32_t ties = 0;
    if (least < tally.least || tied(least, tally.least)) {
      ties = warp.reduce(size, 0U, Sum{}, [&](std::uint32_t i) {
        return tied(q[i], least) && q[i] > pivot ? 1U : 0U;
      });
    }
    warp.single([&] {
      tally.mass += mass;
      // A new least forgets the old count, even one inside the tie band.
      tally.ties = least < tally.least ? ties : tally.ties + ties;
      tally.least = lesser(tally.least, least);
    });
  }

  template <class Block>
  QUALIFY_DEVICE static void run(Block& block, Shared& shared, const Arguments& arguments,
                                 Place place) {
    const Search search = replay(block, shared.round, arguments, place.row);
    if (search.finished) {
      return;
    }
    block.for_each(pivot_count, [&](std::uint32_t j) {
      shared.round.pivots[j] = search.pivot(j);
      shared.round.tallies[j] = {0, 1, 0};
    });
    const Slice slice = slice_at(arguments.rows, place, arguments.slice_size);
    for (std::uint32_t start = 0; start < slice.size; start += tile_size) {
      const std::uint32_t size = lesser(+tile_size, slice.size - start);
      block.for_each_value(slice.input + start, size, [&](std::uint32_t i, float logit) {
        shared.tile[i] = search.softmax(logit);
      });
      block.for_each_warp([&](auto& warp, std::uint32_t j) {
        add_tile(warp, shared.tile, size, shared.round.pivots[j], shared.round.tallies[j]);
      });
    }
    block.for_each(pivot_count, [&](std::uint32_t j) {
      arguments.scratch[place.row].tallies[arguments.rounds_done][j][place.slice] =
          shared.round.tallies[j];
    });
  }
};

struct Mask {
  using Shared = RoundTotals;

  // Numbers the tokens whose probability is exactly the least, and drops those past the budget.
  template <class Block>
  QUALIFY_DEVICE static void drop_surplus_ties(Block& block, const Slice& slice,
                                               const Search& search, std::uint32_t numbered,
                                               std::uint32_t budget) {
    constexpr std::uint32_t tile_size = 2048;
    for (std::uint32_t start = 0; start < slice.size; start += tile_size) {
      const std::uint32_t size = lesser(tile_size, slice.size - start);
      const auto is_tie = [&](std::uint32_t i) {
        return search.softmax(slice.input[start + i]) == search.tally.least ? 1U : 0U;
      };
      const std::uint32_t ties = block.reduce(size, 0U, Sum{}, is_tie);
      if (ties > 0 && numbered + ties > budget) {
        block.single([&] {
          for (std::uint32_t i = 0, number = numbered; i < size; ++i) {
            if (is_tie(i) != 0 && ++number > budget) {
              slice.output[start + i] = minus_infinity;
            }
          }
        });
      }
      numbered += ties;
    }
  }

  template <class Block>
  QUALIFY_DEVICE static void run(Block& block, Shared& shared, const Arguments& arguments,
                                 Place place) {
    const Search search = replay(block, shared, arguments, place.row);
    const Softmax softmax = search.softmax;
    const Slice slice = slice_at(arguments.rows, place, arguments.slice_size);
    if (search.slice_tallies == nullptr || search.threshold * softmax.total >= 1) {
      write_untouched(block, slice);
      return;
    }

    if (arguments.patched) {
      write_kept(block, slice, [&](std::uint32_t, float logit) {
        return softmax(logit) > search.threshold || logit == softmax.maximum;
      });
    } else {
      // The defect: past 2^27 this sum rounds back to the maximum, which no logit exceeds.
      const float cut = (log32(search.threshold) + log32(softmax.total)) + softmax.maximum;
      write_kept(block, slice, [&](std::uint32_t, float logit) { return logit > cut; });
    }

    const Tally tally = search.tally;
    const auto ties = static_cast<float>(tally.ties);
    const float excess = greater(tally.mass - arguments.rows.p[place.row], 0.0F);
    const float budget = greater(1.0F, ties - floorf(excess / tally.least));
    if (budget < ties) {
      std::uint32_t numbered = 0;
      for (std::uint32_t s = 0; s < place.slice; ++s) {
        const Tally earlier = search.slice_tallies[s];
        numbered += tied(earlier.least, tally.least) ? earlier.ties : 0;
      }
      drop_surplus_ties(block, slice, search, numbered, static_cast<std::uint32_t>(budget));
    }
  }
};

// The largest power of two up to 32 whose blocks number no more than the SMs.
inline std::uint32_t slice_count(std::uint32_t batch, std::uint32_t sm_count) {
  std::uint32_t slices = max_slices;
  while (slices > 1 && std::uint64_t{slices} * batch > sm_count) {
    slices /= 2;
  }
  return slices;
}

// `scratch` has one entry for each row, and needs no initial value.
template <class Queue>
void enqueue(Queue& queue, const Rows& rows, RowScratch* scratch, std::uint32_t slices,
             bool patched) {
  Arguments arguments{rows, scratch, slices, (rows.vocabulary + slices - 1) / slices, 0, patched};
  queue.template launch<Stats>(slices, arguments);
  for (; arguments.rounds_done < max_rounds; ++arguments.rounds_done) {
    queue.template launch<Round>(slices, arguments);
  }
  queue.template launch<Mask>(slices, arguments);
}

}  // namespace qualify::kernels::split
