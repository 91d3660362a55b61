// What kernels are written against, so that one source runs on a GPU and on the host.
//
// A kernel is a type with a `Shared` struct and a static run(block, shared, arguments, place). The
// body of run() is uniform: every thread of a GPU block runs it with the same values, and the host
// runs it once. It may read memory, and writes only inside these calls, which have a barrier at
// each end:
//
//   block.single(f)                      f() on one thread
//   block.for_each(n, f)                 f(i) for i < n, in any order
//   block.for_each_value(values, n, f)   f(i, values[i]) likewise, with the loads issued early
//   block.reduce(n, identity, join, f)   joins f(i) in a fixed order; f writes nothing
//   block.for_each_warp(f)               f(warp, index); a warp has single() and reduce()
//
// Block::add(address, value) is atomic and returns the old value. Device code is C++17 and uses no
// library function whose result could differ between executors in float32.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define QUALIFY_DEVICE __device__ __forceinline__
#else
#define QUALIFY_DEVICE inline
#endif

namespace qualify::kernels {

inline constexpr std::uint32_t warp_threads = 32;
inline constexpr std::uint32_t block_warps = 8;
inline constexpr std::uint32_t block_threads = block_warps * warp_threads;

inline constexpr float minus_infinity = -HUGE_VALF;

// Which block this is.
struct Place {
  std::uint32_t row;
  std::uint32_t slice;
};

// A batch in the executor's own memory.
struct Rows {
  const float* input;
  float* output;
  const float* p;
  std::uint32_t batch;
  std::uint32_t vocabulary;
  std::size_t stride;

  std::size_t extent() const { return (batch - 1) * stride + vocabulary; }
};

template <class To, class From>
QUALIFY_DEVICE To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class T>
QUALIFY_DEVICE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
QUALIFY_DEVICE T greater(T a, T b) {
  return b > a ? b : a;
}

struct Sum {
  template <class T>
  QUALIFY_DEVICE T operator()(T a, T b) const {
    return a + b;
  }
};

struct Least {
  template <class T>
  QUALIFY_DEVICE T operator()(T a, T b) const {
    return lesser(a, b);
  }
};

struct Greatest {
  template <class T>
  QUALIFY_DEVICE T operator()(T a, T b) const {
    return greater(a, b);
  }
};

// A run of consecutive tokens of one row. It is empty if it would start past the row's end.
struct Slice {
  const float* input;
  float* output;
  std::uint32_t first_token;
  std::uint32_t size;
};

QUALIFY_DEVICE Slice slice_at(const Rows& rows, Place place, std::uint32_t slice_size) {
  const std::uint32_t first = lesser(place.slice * slice_size, rows.vocabulary);
  const std::size_t offset = place.row * rows.stride + first;
  return {rows.input + offset, rows.output + offset, first,
          lesser(slice_size, rows.vocabulary - first)};
}

// Copies the logits for which keep(index, logit) holds, and writes -inf for the rest.
template <class Block, class Keep>
QUALIFY_DEVICE void write_kept(Block& block, const Slice& slice, Keep keep) {
  block.for_each_value(slice.input, slice.size, [&](std::uint32_t i, float logit) {
    // A mask, because the host would mispredict a branch on every few tokens.
    const std::uint32_t kept = 0U - static_cast<std::uint32_t>(keep(i, logit));
    slice.output[i] = bits_as<float>((bits_as<std::uint32_t>(logit) & kept) |
                                     (bits_as<std::uint32_t>(minus_infinity) & ~kept));
  });
}

template <class Block>
QUALIFY_DEVICE void write_untouched(Block& block, const Slice& slice) {
  write_kept(block, slice, [](std::uint32_t, float) { return true; });
}

}  // namespace qualify::kernels
