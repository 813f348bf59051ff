// The kernels of portable.cl, word for word.
#include "by_nvcc.hpp"

#include <map>
#include <memory>
#include <stdexcept>

namespace bench::by_nvcc {
namespace {

#define PARAMETERS const float *a, const float *b, const unsigned *index, float *out, int n

__device__ unsigned id_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ unsigned id_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

__global__ void triad(PARAMETERS) {
  const size_t i = id_x();
  out[i] = a[i] + 3.f * b[i];
}

__global__ void stencil(PARAMETERS) {
  const int x = id_x();
  const int y = id_y();
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) {
    const int at = y * n + x;
    out[at] = 0.2f * (a[at] + a[at - 1] + a[at + 1] + a[at - n] + a[at + n]);
  }
}

__global__ void maths(PARAMETERS) {
  const size_t i = id_x();
  out[i] = expf(a[i]) + logf(b[i] + 1.f) + sinf(a[i]) + powf(b[i] + 1.f, a[i]);
}

__global__ void sparse(PARAMETERS) {
  const int row = id_x();
  float sum = 0;
  for (unsigned entry = index[row]; entry < index[row + 1]; ++entry) {
    sum += a[entry] * b[index[n + 1 + entry]];
  }
  out[row] = sum;
}

constexpr int tile = 16;

__global__ void __launch_bounds__(tile* tile) product(PARAMETERS) {
  __shared__ float left[tile][tile];
  __shared__ float right[tile][tile];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int column = id_x();
  const int row = id_y();
  float sum = 0;
  for (int first = 0; first < n; first += tile) {
    left[y][x] = a[row * n + first + x];
    right[y][x] = b[(first + y) * n + column];
    __syncthreads();
    for (int k = 0; k < tile; ++k) {
      sum += left[y][k] * right[k][x];
    }
    __syncthreads();
  }
  out[row * n + column] = sum;
}

__global__ void bodies(PARAMETERS) {
  const int i = id_x();
  const float x = a[i];
  const float y = a[n + i];
  const float z = a[2 * n + i];
  float sum = 0;
  for (int j = 0; j < n; ++j) {
    const float dx = a[j] - x;
    const float dy = a[n + j] - y;
    const float dz = a[2 * n + j] - z;
    sum += b[j] / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
  }
  out[i] = sum;
}

__global__ void divergent(PARAMETERS) {
  const size_t i = id_x();
  int steps = 0;
  for (unsigned long value = i + 1; value != 1; ++steps) {
    value = value % 2 == 0 ? value / 2 : 3 * value + 1;
  }
  out[i] = steps;
}

__global__ void add_one(float* values) { values[id_x()] += 1; }

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string("plain CUDA: ") + cudaGetErrorString(status));
  }
}

template <class T>
std::shared_ptr<std::remove_const_t<T>> on_device(std::span<T> values) {
  std::remove_const_t<T>* memory = nullptr;
  check(cudaMalloc(&memory, values.size_bytes()));
  check(cudaMemcpy(memory, values.data(), values.size_bytes(), cudaMemcpyHostToDevice));
  return {memory, cudaFree};
}

}  // namespace

Run kernel(const std::string& name, std::span<const float> a, std::span<const float> b,
           std::span<const std::uint32_t> index, std::span<float> out, int n) {
  const std::map<std::string, std::pair<decltype(&triad), dim3>> all{
      {"triad", {triad, 256}},
      {"stencil", {stencil, {32, 8}}},
      {"maths", {maths, 256}},
      {"sparse", {sparse, 256}},
      {"product", {product, {tile, tile}}},
      {"bodies", {bodies, 256}},
      {"divergent", {divergent, 256}}};
  const auto function = all.at(name).first;
  const dim3 block = all.at(name).second;
  const dim3 grid(n / block.x, block.y > 1 ? n / block.y : 1);
  return [=, a = on_device(a), b = on_device(b), index = on_device(index), result = on_device(out)](
             int launches, bool fetches) {
    for (int launch = 0; launch < launches; ++launch) {
      function<<<grid, block>>>(a.get(), b.get(), index.get(), result.get(), n);
    }
    check(cudaStreamSynchronize(nullptr));
    if (fetches) {
      check(cudaMemcpy(out.data(), result.get(), out.size_bytes(), cudaMemcpyDeviceToHost));
    }
  };
}

std::function<void()> round_trip(std::span<float> values) {
  return [values, memory = on_device(values)] {
    check(cudaMemcpy(memory.get(), values.data(), values.size_bytes(), cudaMemcpyHostToDevice));
    add_one<<<values.size() / 256, 256>>>(memory.get());
    check(cudaMemcpy(values.data(), memory.get(), values.size_bytes(), cudaMemcpyDeviceToHost));
  };
}

}  // namespace bench::by_nvcc
