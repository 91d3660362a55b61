// GPU memory and events that free themselves.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>

#include "qualify/kernels/gpu.hpp"

namespace qualify::kernels::cuda {

inline void check(cudaError_t error, const char* action) {
  if (error == cudaSuccess) {
    return;
  }
  cudaGetLastError();  // or the next launch would be blamed for it
  const std::string message =
      std::string("CUDA cannot ") + action + ": " + cudaGetErrorString(error);
  if (error == cudaErrorMemoryAllocation || error == cudaErrorDevicesUnavailable) {
    throw GpuUnavailable(message);
  }
  throw std::runtime_error(message);
}

template <class T>
class Array {
 public:
  explicit Array(std::size_t size) : bytes_(size * sizeof(T)) {
    check(cudaMalloc(&data_, bytes_), "allocate GPU memory");
  }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { cudaFree(data_); }

  T* data() const { return data_; }

  void upload(const T* source) {
    check(cudaMemcpy(data_, source, bytes_, cudaMemcpyHostToDevice), "copy to the GPU");
  }
  void download(T* destination) const {
    check(cudaMemcpy(destination, data_, bytes_, cudaMemcpyDeviceToHost), "copy from the GPU");
  }

 private:
  std::size_t bytes_;
  T* data_ = nullptr;
};

// Waits for what `enqueue` puts on the default stream, and returns its time in microseconds.
template <class Enqueue>
double time_us(Enqueue enqueue) {
  const auto make_event = [] {
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event), "create an event");
    return std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)>(event, cudaEventDestroy);
  };
  const auto start = make_event();
  const auto stop = make_event();
  check(cudaEventRecord(start.get()), "record an event");
  enqueue();
  check(cudaEventRecord(stop.get()), "record an event");
  check(cudaEventSynchronize(stop.get()), "run a kernel");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "time a kernel");
  return 1000.0 * milliseconds;
}

}  // namespace qualify::kernels::cuda
