#include "cuda_sorts.hpp"

#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/sort.h>
#include <thrust/system/cuda/execution_policy.h>
#include <cub/device/device_radix_sort.cuh>

#include <stdexcept>

namespace bench {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(status));
  }
}

template <class T>
std::shared_ptr<T> device_array(std::size_t count) {
  T* data = nullptr;
  check(cudaMalloc(&data, count * sizeof(T)));
  return {data, cudaFree};
}

/// Thrust's sort asks for one block at a time.
struct Pool {
  using value_type = char;

  char* allocate(std::ptrdiff_t wanted) {
    if (wanted > bytes) {
      block = device_array<char>(bytes = wanted);
    }
    return block.get();
  }
  void deallocate(char* /*block*/, std::size_t /*bytes*/) {}

  std::shared_ptr<char> block;
  std::ptrdiff_t bytes = 0;
};

}  // namespace

std::function<void()> thrust_sort(int device, std::span<std::uint32_t> keys) {
  check(cudaSetDevice(device));
  return [keys, pool = std::make_shared<Pool>(),
          resident = std::make_shared<thrust::device_vector<std::uint32_t>>(keys.size())] {
    thrust::copy(keys.data(), keys.data() + keys.size(), resident->begin());
    thrust::sort(thrust::cuda::par(*pool), resident->begin(), resident->end());
    thrust::copy(resident->begin(), resident->end(), keys.data());
  };
}

CubSort::CubSort(int device, std::size_t count) : count_(count) {
  check(cudaSetDevice(device));
  std::uint32_t* pinned = nullptr;
  check(cudaMallocHost(&pinned, count * sizeof(std::uint32_t)));
  pinned_.reset(pinned, cudaFreeHost);
  from_ = device_array<std::uint32_t>(count);
  to_ = device_array<std::uint32_t>(count);
  enqueue();
  working_ = device_array<std::byte>(working_bytes_);
}

void CubSort::enqueue() {
  check(cub::DeviceRadixSort::SortKeys(working_.get(), working_bytes_, from_.get(), to_.get(),
                                       static_cast<int>(count_)));
}

void CubSort::run() {
  check(cudaMemcpyAsync(from_.get(), pinned_.get(), keys().size_bytes(), cudaMemcpyHostToDevice));
  enqueue();
  check(cudaMemcpyAsync(pinned_.get(), to_.get(), keys().size_bytes(), cudaMemcpyDeviceToHost));
  check(cudaStreamSynchronize(nullptr));
}

void CubSort::only_copy() {
  check(cudaMemcpyAsync(from_.get(), pinned_.get(), keys().size_bytes(), cudaMemcpyHostToDevice));
  check(cudaMemcpyAsync(pinned_.get(), from_.get(), keys().size_bytes(), cudaMemcpyDeviceToHost));
  check(cudaStreamSynchronize(nullptr));
}

}  // namespace bench
