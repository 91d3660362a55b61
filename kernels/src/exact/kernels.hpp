// Exact top-p by selection, in four launches. The first three (bins.hpp) settle all but one bin of
// each row. The last selects among that bin's tokens, and says whether the answer is certain.
#pragma once

#include <algorithm>

#include "block.hpp"
#include "exact/bins.hpp"

namespace qualify::kernels::exact {

// Both ends included.
struct RankRange {
  std::uint64_t first;
  std::uint64_t last;

  QUALIFY_DEVICE bool holds(std::uint64_t rank) const { return rank >= first && rank <= last; }
};

struct Hull {
  QUALIFY_DEVICE RankRange operator()(RankRange a, RankRange b) const {
    return {lesser(a.first, b.first), greater(a.last, b.last)};
  }
};

// No token has this rank, and no range that the search uses holds it.
inline constexpr std::uint64_t no_rank = UINT64_MAX;

// One block a row. A rank ends in the token's id, so ties need no step of their own.
struct Resolve {
  using Shared = Histogram;

  struct Cut {
    std::uint64_t rank;
    std::uint64_t before;
  };

  // Narrows the range of ranks by ten bits a round until one token is left.
  template <class Block, class Candidate>
  QUALIFY_DEVICE static Cut select(Block& block, Histogram& histogram, std::uint32_t count,
                                   Candidate candidate, const Weigher& weigh,
                                   const RowScratch& scratch) {
    RankRange range{0, no_rank - 1};
    std::uint64_t before = scratch.crossing.before;
    for (;;) {
      range = block.reduce(count, RankRange{no_rank, 0}, Hull{}, [&](std::uint32_t i) {
        const std::uint64_t rank = candidate(i);
        return range.holds(rank) ? RankRange{rank, rank} : RankRange{no_rank, 0};
      });
      if (range.first >= range.last) {
        return {range.first, before};
      }
      const int shift = greater(bit_length(range.last - range.first) - bin_bits, 0);
      histogram.clear(block);
      block.for_each(count, [&](std::uint32_t i) {
        const std::uint64_t rank = candidate(i);
        if (range.holds(rank)) {
          histogram.template add<Block>(static_cast<std::uint32_t>((rank - range.first) >> shift),
                                        weigh(logit_of_rank(rank)));
        }
      });
      const Crossing crossing = histogram.find(block, before, scratch.target);
      before = crossing.before;
      range.first += std::uint64_t{crossing.bin} << shift;
      range.last = range.first + lesser(range.last - range.first, (std::uint64_t{1} << shift) - 1);
    }
  }

  template <class Block>
  QUALIFY_DEVICE static void run(Block& block, Shared& histogram, const Arguments& arguments,
                                 Place place) {
    const Row row = row_at(block, arguments, place);
    Outcome& outcome = arguments.outcomes[place.row];
    if (row.untouched()) {
      block.single([&] { outcome = row.refused() ? Outcome::refused : Outcome::decided; });
      return;
    }
    const RowScratch& scratch = arguments.scratch[place.row];
    const Slice whole = slice_at(arguments.rows, place, arguments.rows.vocabulary);
    const bool listed = scratch.candidate_count <= list_capacity;
    const std::uint32_t count = listed ? scratch.candidate_count : whole.size;
    const std::uint32_t bin = scratch.crossing.bin;
    const auto candidate = [&](std::uint32_t i) {
      if (listed) {
        return scratch.candidates[i];
      }
      return row.bin_of(whole.input[i]) == bin ? rank_of(whole.input[i], i)
                                               : std::uint64_t{no_rank};
    };

    const Weigher weigh(row.maximum, whole.size);
    const Cut cut = select(block, histogram, count, candidate, weigh, scratch);
    block.for_each(count, [&](std::uint32_t i) {
      const std::uint64_t rank = candidate(i);
      if (rank > cut.rank && rank != no_rank) {
        whole.output[static_cast<std::uint32_t>(rank)] = minus_infinity;
      }
    });
    block.single([&] {
      const std::uint64_t margin = weigh.margin(scratch.total);
      const std::uint64_t reached = cut.before + weigh(logit_of_rank(cut.rank));
      const bool certain = reached - scratch.target > margin &&
                           (cut.before == 0 || scratch.target - cut.before > margin);
      outcome = certain ? Outcome::decided : Outcome::flagged;
    });
  }
};

// `scratch` and `outcomes` have one entry for each row, and need no initial value.
template <class Queue>
void enqueue(Queue& queue, const Rows& rows, RowScratch* scratch, Outcome* outcomes) {
  // A multiple of the block's width, so that only a row's last slice has a ragged end.
  const std::uint32_t spread = (rows.vocabulary / max_slices / block_threads + 1) * block_threads;
  const std::uint32_t slice_size = std::max(least_slice_size, spread);
  const std::uint32_t slices = std::max((rows.vocabulary + slice_size - 1) / slice_size, 1U);
  const Arguments arguments{rows, scratch, outcomes, slices, slice_size};
  queue.template launch<FindMaximum>(slices, arguments);
  queue.template launch<WeighBins>(slices, arguments);
  queue.template launch<MaskBins>(slices, arguments);
  queue.template launch<Resolve>(1, arguments);
}

}  // namespace qualify::kernels::exact
