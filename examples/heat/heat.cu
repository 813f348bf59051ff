// heat_cpu.hpp describes both kernels.

// Defaults, for compiling this file by itself.
#ifndef LANES
#define LANES 256
#endif

extern "C" __global__ void heat_step(const float* __restrict__ from, float* __restrict__ to,
                                     int width, int rows, int front, int back) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < rows) {
    const float* cell = from + size_t(front + y) * width + x;
    const bool edge = x == 0 || x == width - 1 || front + y == 0 || y == rows + back - 1;
    to[size_t(y) * width + x] =
        edge ? *cell : 0.2f * (*cell + (cell[-1] + cell[1]) + (cell[-width] + cell[width]));
  }
}

// Blocks are LANES by 1.
extern "C" __global__ void heat_change(const float* now, const float* before, int width, int rows,
                                       float* greatest) {
  const size_t row = size_t(blockIdx.y) * width;
  float change = 0;
  for (int x = threadIdx.x; x < width && blockIdx.y < rows; x += LANES) {
    change = fmaxf(change, fabsf(now[row + x] - before[row + x]));
  }
  // Floats that are not negative have the order of their bits as integers.
  atomicMax(reinterpret_cast<int*>(greatest), __float_as_int(change));
}
