#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace cholesky {

/// Throws for a failure of the CUDA runtime, cuBLAS or cuSOLVER, all of which call success 0.
template <class Status>
void check(Status status, const char* call) {
  if (status != Status{}) {
    throw std::runtime_error(std::string(call) + " failed with status " +
                             std::to_string(static_cast<int>(status)));
  }
}

template <class T>
using DeviceArray = std::unique_ptr<T, cudaError_t (*)(void*)>;

template <class T>
DeviceArray<T> device_array(std::size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)), "cudaMalloc");
  return {static_cast<T*>(memory), cudaFree};
}

/// cuSOLVER on one stream, with its workspace.
class Solver {
 public:
  explicit Solver(cudaStream_t stream) {
    cusolverDnHandle_t handle = nullptr;
    check(cusolverDnCreate(&handle), "cusolverDnCreate");
    handle_.reset(handle);
    check(cusolverDnSetStream(handle, stream), "cusolverDnSetStream");
  }

  /// Enqueues the factorisation of the lower triangle. `a` and `info` are on the device.
  void potrf(double* a, int* info, int n) {
    constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
    int needed = 0;
    check(cusolverDnDpotrf_bufferSize(handle_.get(), lower, n, a, n, &needed), "potrf_bufferSize");
    if (needed > size_) {
      workspace_ = device_array<double>(needed);
      size_ = needed;
    }
    check(cusolverDnDpotrf(handle_.get(), lower, n, a, n, workspace_.get(), size_, info), "potrf");
  }

 private:
  std::unique_ptr<cusolverDnContext, decltype(&cusolverDnDestroy)> handle_{nullptr,
                                                                           cusolverDnDestroy};
  DeviceArray<double> workspace_{nullptr, cudaFree};
  int size_ = 0;
};

}  // namespace cholesky
