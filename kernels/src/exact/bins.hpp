// The exact kernel's three passes over a row: for its maximum, for a histogram of weights, and to
// mask every bin but the one where the cut falls.
#pragma once

#include "block.hpp"
#include "exact/histogram.hpp"
#include "exact/weights.hpp"

namespace qualify::kernels::exact {

// A row's bin of the cut may hold any number of tokens, but only this many are listed. Past that,
// the last launch looks through the whole row instead.
inline constexpr std::uint32_t list_capacity = 4096;
inline constexpr std::uint32_t max_slices = 256;
inline constexpr std::uint32_t least_slice_size = 10240;

enum class Outcome : std::uint32_t { decided, flagged, refused };

struct RowScratch {
  std::uint32_t top_keys[max_slices];
  std::uint64_t bins[bin_count];
  std::uint64_t total;
  std::uint64_t target;
  Crossing crossing;
  std::uint32_t candidate_count;
  std::uint64_t candidates[list_capacity];
};

struct Arguments {
  Rows rows;
  RowScratch* scratch;
  Outcome* outcomes;
  std::uint32_t slices;
  std::uint32_t slice_size;
};

// What each launch after the first knows of its row.
struct Row {
  float maximum;
  float p;

  QUALIFY_DEVICE bool refused() const {
    return !(p > 0 && p <= 1 && fabsf(maximum) < -minus_infinity);
  }
  QUALIFY_DEVICE bool untouched() const { return refused() || p == 1; }

  // Never falls as the logit does, so the bins split the order into runs.
  QUALIFY_DEVICE std::uint32_t bin_of(float logit) const {
    return static_cast<std::uint32_t>(lesser((maximum - logit) * 32, float{bin_count - 1}));
  }
};

template <class Block>
QUALIFY_DEVICE Row row_at(Block& block, const Arguments& arguments, Place place) {
  const std::uint32_t top = block.reduce(arguments.slices, ~0U, Least{}, [&](std::uint32_t slice) {
    return arguments.scratch[place.row].top_keys[slice];
  });
  return {logit_of_key(top), arguments.rows.p[place.row]};
}

struct FindMaximum {
  struct Shared {};

  template <class Block>
  QUALIFY_DEVICE static void run(Block& block, Shared&, const Arguments& arguments, Place place) {
    RowScratch& scratch = arguments.scratch[place.row];
    const Slice slice = slice_at(arguments.rows, place, arguments.slice_size);
    const std::uint32_t top = block.reduce(
        slice.size, ~0U, Least{}, [&](std::uint32_t i) { return descending_key(slice.input[i]); });
    block.single([&] { scratch.top_keys[place.slice] = top; });
    if (place.slice == 0) {
      block.for_each(bin_count, [&](std::uint32_t bin) { scratch.bins[bin] = 0; });
      block.single([&] { scratch.candidate_count = 0; });
    }
  }
};

struct WeighBins {
  using Shared = Histogram;

  template <class Block>
  QUALIFY_DEVICE static void run(Block& block, Shared& histogram, const Arguments& arguments,
                                 Place place) {
    const Row row = row_at(block, arguments, place);
    if (row.untouched()) {
      return;
    }
    const Weigher weigh(row.maximum, arguments.rows.vocabulary);
    const Slice slice = slice_at(arguments.rows, place, arguments.slice_size);
    histogram.clear(block);
    block.for_each_value(slice.input, slice.size, [&](std::uint32_t, float logit) {
      histogram.template add<Block>(row.bin_of(logit), weigh(logit));
    });
    block.for_each(bin_count, [&](std::uint32_t bin) {
      if (histogram.get(bin) != 0) {
        Block::add(&arguments.scratch[place.row].bins[bin], histogram.get(bin));
      }
    });
  }
};

struct MaskBins {
  struct Shared {
    Histogram histogram;
    std::uint32_t count;
    std::uint32_t offset;
    std::uint32_t indices[list_capacity];
  };

  // Candidates collect in shared memory, so that a block waits for one global atomic, not many.
  template <class Block>
  QUALIFY_DEVICE static void publish(Block& block, Shared& shared, const Slice& slice,
                                     RowScratch& scratch) {
    block.single([&] { shared.offset = Block::add(&scratch.candidate_count, shared.count); });
    if (shared.offset + shared.count <= list_capacity) {
      block.for_each(shared.count, [&](std::uint32_t i) {
        const std::uint32_t index = shared.indices[i];
        scratch.candidates[shared.offset + i] =
            rank_of(slice.input[index], slice.first_token + index);
      });
    }
  }

  template <class Block>
  QUALIFY_DEVICE static void run(Block& block, Shared& shared, const Arguments& arguments,
                                 Place place) {
    const Row row = row_at(block, arguments, place);
    const Slice slice = slice_at(arguments.rows, place, arguments.slice_size);
    if (row.untouched()) {
      write_untouched(block, slice);
      return;
    }
    RowScratch& scratch = arguments.scratch[place.row];
    Histogram& histogram = shared.histogram;
    block.for_each_value(scratch.bins, bin_count,
                         [&](std::uint32_t bin, std::uint64_t sum) { histogram.set(bin, sum); });
    const std::uint64_t total = block.reduce(bin_count, std::uint64_t{0}, Sum{},
                                             [&](std::uint32_t bin) { return histogram.get(bin); });
    const std::uint64_t target =
        greater(static_cast<std::uint64_t>(static_cast<double>(total) * row.p), std::uint64_t{1});
    const Crossing crossing = histogram.find(block, 0, target);
    block.single([&] {
      shared.count = 0;
      if (place.slice == 0) {
        scratch.total = total;
        scratch.target = target;
        scratch.crossing = crossing;
      }
    });

    write_kept(block, slice, [&](std::uint32_t index, float logit) {
      const std::uint32_t bin = row.bin_of(logit);
      if (bin == crossing.bin) {
        const std::uint32_t at = Block::add(&shared.count, 1U);
        if (at < list_capacity) {
          shared.indices[at] = index;
        }
      }
      return bin <= crossing.bin;
    });
    publish(block, shared, slice, scratch);
  }
};

}  // namespace qualify::kernels::exact
