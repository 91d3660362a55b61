// A block of GPU threads, and the queue that launches it. See ../block.hpp for what the calls
// promise. A barrier at the start of each call keeps its writes from a slower warp's earlier reads.
#pragma once

#include "../block.hpp"
#include "cuda/resources.cuh"

namespace qualify::kernels::cuda {

inline constexpr unsigned all_lanes = 0xFFFFFFFF;

// How many loads a thread has in flight.
inline constexpr std::uint32_t load_depth = 8;

template <class T, class Shuffle>
QUALIFY_DEVICE T shuffle_words(T value, Shuffle shuffle) {
  struct Words {
    std::uint32_t at[sizeof(T) / 4];
  } words = bits_as<Words>(value);
  for (std::uint32_t& word : words.at) {
    word = shuffle(word);
  }
  return bits_as<T>(words);
}

// Valid in lane 0 only.
template <class T, class Join>
QUALIFY_DEVICE T join_lanes(T value, Join join) {
#pragma unroll
  for (unsigned half = warp_threads / 2; half > 0; half /= 2) {
    value = join(value, shuffle_words(value, [=](std::uint32_t word) {
                   return __shfl_down_sync(all_lanes, word, half);
                 }));
  }
  return value;
}

// Calls use(i, load(i)) for this thread's share of the indices, in rising order. The compiler may
// not move a load above an earlier store, so the loads of a group are issued together by hand.
template <std::uint32_t Threads, class Load, class Use>
QUALIFY_DEVICE void stride(std::uint32_t count, Load load, Use use) {
  std::uint32_t i = threadIdx.x % Threads;
  for (; i + (load_depth - 1) * Threads < count; i += load_depth * Threads) {
    decltype(load(i)) loaded[load_depth];
#pragma unroll
    for (std::uint32_t k = 0; k < load_depth; ++k) {
      loaded[k] = load(i + k * Threads);
    }
#pragma unroll
    for (std::uint32_t k = 0; k < load_depth; ++k) {
      use(i + k * Threads, loaded[k]);
    }
  }
#pragma unroll 4
  for (; i < count; i += Threads) {
    use(i, load(i));
  }
}

template <std::uint32_t Threads, class T, class Join, class Value>
QUALIFY_DEVICE T join_warp_share(std::uint32_t count, T total, Join join, Value value) {
  stride<Threads>(count, value, [&](std::uint32_t, T next) { total = join(total, next); });
  return join_lanes(total, join);
}

struct Warp {
  template <class Body>
  QUALIFY_DEVICE void single(Body body) {
    __syncwarp();
    if (threadIdx.x % warp_threads == 0) {
      body();
    }
    __syncwarp();
  }

  template <class T, class Join, class Value>
  QUALIFY_DEVICE T reduce(std::uint32_t count, T identity, Join join, Value value) {
    return shuffle_words(join_warp_share<warp_threads>(count, identity, join, value),
                         [](std::uint32_t word) { return __shfl_sync(all_lanes, word, 0); });
  }
};

struct Block {
  template <class Body>
  QUALIFY_DEVICE void single(Body body) {
    for_each(1, [&](std::uint32_t) { body(); });
  }

  template <class Body>
  QUALIFY_DEVICE void for_each(std::uint32_t count, Body body) {
    __syncthreads();
    for (std::uint32_t i = threadIdx.x; i < count; i += block_threads) {
      body(i);
    }
    __syncthreads();
  }

  template <class T, class Body>
  QUALIFY_DEVICE void for_each_value(const T* values, std::uint32_t count, Body body) {
    __syncthreads();
    const auto load = [=](std::uint32_t i) { return values[i]; };
    stride<block_threads>(count, load, body);
    __syncthreads();
  }

  template <class Body>
  QUALIFY_DEVICE void for_each_warp(Body body) {
    __syncthreads();
    Warp warp;
    body(warp, threadIdx.x / warp_threads);
    __syncthreads();
  }

  template <class T, class Join, class Value>
  QUALIFY_DEVICE T reduce(std::uint32_t count, T identity, Join join, Value value) {
    __shared__ T of_warp[block_warps];
    for_each_warp([&](Warp& warp, std::uint32_t index) {
      const T share = join_warp_share<block_threads>(count, identity, join, value);
      warp.single([&] { of_warp[index] = share; });
    });
    T total = of_warp[0];
    for (std::uint32_t index = 1; index < block_warps; ++index) {
      total = join(total, of_warp[index]);
    }
    return total;
  }

  QUALIFY_DEVICE static std::uint32_t add(std::uint32_t* address, std::uint32_t value) {
    return atomicAdd(address, value);
  }

  QUALIFY_DEVICE static std::uint64_t add(std::uint64_t* address, std::uint64_t value) {
    return atomicAdd(reinterpret_cast<unsigned long long*>(address), value);
  }
};

template <class Kernel, class Arguments>
__global__ __launch_bounds__(block_threads) void entry(const Arguments arguments,
                                                       const std::uint32_t slices) {
  __shared__ typename Kernel::Shared shared;
  Block block;
  Kernel::run(block, shared, arguments, Place{blockIdx.x / slices, blockIdx.x % slices});
}

// Launches on the default stream.
struct Queue {
  template <class Kernel, class Arguments>
  void launch(std::uint32_t slices, const Arguments& arguments) {
    entry<Kernel><<<arguments.rows.batch * slices, block_threads>>>(arguments, slices);
    check(cudaGetLastError(), "launch a kernel");
  }
};

// Loads the kernels' code and runs nothing. The driver would otherwise do that inside the timing.
struct LoadingQueue {
  template <class Kernel, class Arguments>
  void launch(std::uint32_t, const Arguments&) {
    cudaFuncAttributes attributes;
    check(cudaFuncGetAttributes(&attributes, entry<Kernel, Arguments>), "load a kernel");
  }
};

}  // namespace qualify::kernels::cuda
