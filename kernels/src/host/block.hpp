// A block of GPU threads on one host thread. See ../block.hpp for what the calls promise.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <vector>

#include "../block.hpp"

namespace qualify::kernels::host {

// Plain loops, which the compiler can vectorise.
struct InOrder {
  static constexpr bool poisons_memory = false;

  template <class Visit>
  void visit(std::uint32_t count, Visit visit) {
    for (std::size_t i = 0; i < count; ++i) {
      visit(static_cast<std::uint32_t>(i));
    }
  }
};

// A kernel that leans on the order of its threads, or on what memory held before, then fails.
struct Shuffled {
  static constexpr bool poisons_memory = true;

  std::mt19937_64 random;

  template <class Visit>
  void visit(std::uint32_t count, Visit visit) {
    std::vector<std::uint32_t> order(count);
    std::iota(order.begin(), order.end(), 0U);
    std::shuffle(order.begin(), order.end(), random);
    std::for_each(order.begin(), order.end(), visit);
  }
};

// Joins in the order that a GPU does: down each thread's stride, then each warp's tree of shuffles,
// then across the warps. Float sums thus have the same bits on both.
template <std::uint32_t Threads, class T, class Join, class Value>
T reduce_as_gpu(std::uint32_t count, T identity, Join join, Value value) {
  std::array<T, Threads> partial;
  partial.fill(identity);
  std::uint32_t start = 0;
  // Saying that the indices cannot wrap lets the loops vectorise.
  count &= 0x7FFFFFFF;
  for (; start + Threads <= count; start += Threads) {
    for (std::uint32_t thread = 0; thread < Threads; ++thread) {
      partial[thread] = join(partial[thread], value(start + thread));
    }
  }
  for (std::uint32_t i = start; i < count; ++i) {
    partial[i - start] = join(partial[i - start], value(i));
  }
  for (std::uint32_t warp = 0; warp < Threads; warp += warp_threads) {
    for (std::uint32_t half = warp_threads / 2; half > 0; half /= 2) {
      for (std::uint32_t lane = warp; lane < warp + half; ++lane) {
        partial[lane] = join(partial[lane], partial[lane + half]);
      }
    }
    if (warp > 0) {
      partial[0] = join(partial[0], partial[warp]);
    }
  }
  return partial[0];
}

template <std::uint32_t Threads>
struct Group {
  template <class Body>
  void single(Body body) {
    body();
  }

  template <class T, class Join, class Value>
  T reduce(std::uint32_t count, T identity, Join join, Value value) {
    return reduce_as_gpu<Threads>(count, identity, join, value);
  }
};

template <class Order>
class Block : public Group<block_threads> {
 public:
  explicit Block(Order& order) : order_(order) {}

  template <class Body>
  void for_each(std::uint32_t count, Body body) {
    order_.visit(count, body);
  }

  template <class T, class Body>
  void for_each_value(const T* values, std::uint32_t count, Body body) {
    order_.visit(count, [&](std::uint32_t i) { body(i, values[i]); });
  }

  template <class Body>
  void for_each_warp(Body body) {
    Group<warp_threads> warp;
    order_.visit(block_warps, [&](std::uint32_t index) { body(warp, index); });
  }

  // All of a row's blocks run on one host thread, so this has nothing to race with.
  template <class T>
  static T add(T* address, T value) {
    const T old = *address;
    *address += value;
    return old;
  }

 private:
  Order& order_;
};

}  // namespace qualify::kernels::host
