#include "by_cub.hpp"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include <algorithm>
#include <stdexcept>

namespace bench {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(status));
  }
}

std::shared_ptr<std::uint32_t> device_numbers(std::size_t size) {
  std::uint32_t* data = nullptr;
  check(cudaMalloc(&data, size * sizeof(std::uint32_t)));
  return {data, cudaFree};
}

void finish(cudaError_t status) {
  check(status);
  check(cudaStreamSynchronize(nullptr));
}

}  // namespace

Cub::Cub(int device, std::span<const std::uint32_t> first, std::span<const std::uint32_t> second)
    : size_(static_cast<int>(first.size())) {
  check(cudaSetDevice(device));
  for (Array* array : {&first_, &second_, &first_result_, &second_result_}) {
    *array = device_numbers(first.size());
  }
  count_ = device_numbers(1);
  check(cudaMemcpy(first_.get(), first.data(), first.size_bytes(), cudaMemcpyHostToDevice));
  check(cudaMemcpy(second_.get(), second.data(), second.size_bytes(), cudaMemcpyHostToDevice));
  // Without working memory, each only says how much it takes.
  std::size_t most = 0;
  for (const auto algorithm : {&Cub::scan, &Cub::compact, &Cub::sort_by_key}) {
    (this->*algorithm)();
    most = std::max(most, working_bytes_);
  }
  working_bytes_ = most;
  working_ = device_numbers(most / sizeof(std::uint32_t) + 1);
}

void Cub::scan() {
  finish(cub::DeviceScan::ExclusiveSum(working_.get(), working_bytes_, first_.get(),
                                       first_result_.get(), size_));
}

void Cub::compact() {
  finish(cub::DeviceSelect::Flagged(working_.get(), working_bytes_, first_.get(), second_.get(),
                                    first_result_.get(), count_.get(), size_));
}

void Cub::sort_by_key() {
  finish(cub::DeviceRadixSort::SortPairs(working_.get(), working_bytes_, first_.get(),
                                         first_result_.get(), second_.get(), second_result_.get(),
                                         size_));
}

Cub::Numbers Cub::download(const std::uint32_t* numbers, std::size_t size) {
  Numbers copy(size);
  check(cudaMemcpy(copy.data(), numbers, size * sizeof(std::uint32_t), cudaMemcpyDeviceToHost));
  return copy;
}

}  // namespace bench
