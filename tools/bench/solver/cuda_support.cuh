#pragma once

#include <cuda_runtime.h>

#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench::solver {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string("the CUDA solver failed: ") + cudaGetErrorString(status));
  }
}

template <class T>
struct DeviceArray {
  explicit DeviceArray(std::size_t count) { check(cudaMalloc(&data, count * sizeof(T))); }
  explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values.size()) { set(values); }
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data); }

  void set(std::span<const T> values) {
    check(cudaMemcpy(data, values.data(), values.size_bytes(), cudaMemcpyHostToDevice));
  }
  [[nodiscard]] T first() const {
    T value{};
    check(cudaMemcpy(&value, data, sizeof value, cudaMemcpyDeviceToHost));
    return value;
  }

  T* data = nullptr;
};

/// A stream, and pinned memory for looking at one number.
struct Stream {
  Stream() {
    check(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking));
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    check(cudaMallocHost(&fetched, sizeof(double)));
  }
  Stream(const Stream&) = delete;
  ~Stream() {
    cudaFreeHost(fetched);
    cudaEventDestroy(event);
    cudaStreamDestroy(handle);
  }

  /// On some machines the copy is much faster if an event comes before it.
  template <class T>
  T look(const T* number, bool after_event) {
    if (after_event) {
      check(cudaEventRecord(event, handle));
    }
    check(cudaMemcpyAsync(fetched, number, sizeof(T), cudaMemcpyDeviceToHost, handle));
    check(cudaStreamSynchronize(handle));
    return *static_cast<const T*>(fetched);
  }

  cudaStream_t handle = nullptr;
  cudaEvent_t event = nullptr;
  void* fetched = nullptr;
};

}  // namespace bench::solver
