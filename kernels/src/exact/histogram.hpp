#pragma once

#include "block.hpp"

namespace qualify::kernels::exact {

inline constexpr int bin_bits = 10;
inline constexpr std::uint32_t bin_count = 1U << bin_bits;

// Where a running sum first reaches a target.
struct Crossing {
  std::uint32_t bin;
  std::uint64_t before;  // the sum up to that bin, not including it
};

// 64-bit sums in shared memory, kept as halves because only 32-bit atomics are native there.
struct Histogram {
  std::uint32_t low[bin_count];
  std::uint32_t high[bin_count];
  std::uint64_t parts[block_warps];

  QUALIFY_DEVICE std::uint64_t get(std::uint32_t bin) const {
    return std::uint64_t{high[bin]} << 32 | low[bin];
  }

  QUALIFY_DEVICE void set(std::uint32_t bin, std::uint64_t weight) {
    low[bin] = static_cast<std::uint32_t>(weight);
    high[bin] = static_cast<std::uint32_t>(weight >> 32);
  }

  template <class Block>
  QUALIFY_DEVICE void clear(Block& block) {
    block.for_each(bin_count, [&](std::uint32_t bin) { set(bin, 0); });
  }

  // Whichever thread wraps the low half carries into the high one.
  template <class Block>
  QUALIFY_DEVICE void add(std::uint32_t bin, std::uint64_t weight) {
    if (weight == 0) {
      return;
    }
    const std::uint32_t old = Block::add(&low[bin], static_cast<std::uint32_t>(weight));
    Block::add(&high[bin], static_cast<std::uint32_t>((weight + old) >> 32));
  }

  // An eight-way search, with a warp to sum each part. The sum starts at `before`, which must be
  // under the target, and the bins must hold enough to reach it.
  template <class Block>
  QUALIFY_DEVICE Crossing find(Block& block, std::uint64_t before, std::uint64_t target) {
    Crossing crossing{0, before};
    for (std::uint32_t width = bin_count; width > 1;) {
      const std::uint32_t part_count = lesser(width, +block_warps);
      width /= part_count;
      block.for_each_warp([&](auto& warp, std::uint32_t part) {
        const std::uint64_t sum =
            warp.reduce(part < part_count ? width : 0, std::uint64_t{0}, Sum{},
                        [&](std::uint32_t i) { return get(crossing.bin + part * width + i); });
        warp.single([&] { parts[part] = sum; });
      });
      for (std::uint32_t part = 0; part + 1 < part_count && crossing.before + parts[part] < target;
           ++part) {
        crossing.before += parts[part];
        crossing.bin += width;
      }
    }
    return crossing;
  }
};

}  // namespace qualify::kernels::exact
