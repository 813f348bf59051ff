// The baseline's kernel: heat's step, written in CUDA. It takes `rows` rows of a plate, of which
// `from` has `front` more before them and `back` after.
#pragma once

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
