#include "simulation/cuda_loop.hpp"

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "examples/heat/core.hpp"
#include "simulation/heat_step.cuh"

namespace bench::simulation {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string("the CUDA loop failed: ") + cudaGetErrorString(status));
  }
}

std::shared_ptr<float> allocate(std::size_t bytes) {
  float* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return {memory, [](float* old) { cudaFree(old); }};
}

}  // namespace

CudaLoop::CudaLoop(int device, std::span<const float> temperatures, int width)
    : width_(width), height_(static_cast<int>(temperatures.size() / width)) {
  check(cudaSetDevice(device));
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  stream_.reset(stream, [](cudaStream_t old) { cudaStreamDestroy(old); });
  now_ = allocate(temperatures.size_bytes());
  before_ = allocate(temperatures.size_bytes());
  check(cudaMemcpyAsync(now_.get(), temperatures.data(), temperatures.size_bytes(),
                        cudaMemcpyHostToDevice, stream));
  check(cudaStreamSynchronize(stream));
}

void CudaLoop::advance(std::size_t steps) {
  const auto stream = static_cast<cudaStream_t>(stream_.get());
  const dim3 blocks((width_ + heat::lanes - 1) / heat::lanes, height_);
  for (std::size_t step = 0; step < steps; ++step) {
    now_.swap(before_);
    heat_step<<<blocks, heat::lanes, 0, stream>>>(before_.get(), now_.get(), width_, height_, 0, 0);
  }
  check(cudaGetLastError());
  check(cudaStreamSynchronize(stream));
}

std::vector<float> CudaLoop::temperatures() const {
  std::vector<float> cells(static_cast<std::size_t>(width_) * height_);
  check(cudaMemcpy(cells.data(), now_.get(), cells.size() * sizeof(float), cudaMemcpyDeviceToHost));
  return cells;
}

}  // namespace bench::simulation
