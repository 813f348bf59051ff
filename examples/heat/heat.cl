// heat_cpu.hpp describes both kernels.

// Defaults, for compiling this file by itself.
#ifndef LANES
#define LANES 256
#endif

kernel void heat_step(global const float* from, global float* to, int width, int rows, int front,
                      int back) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  if (x < width) {
    global const float* cell = from + (size_t)(front + y) * width + x;
    const bool edge = x == 0 || x == width - 1 || front + y == 0 || y == rows + back - 1;
    to[(size_t)y * width + x] =
        edge ? *cell : 0.2f * (*cell + (cell[-1] + cell[1]) + (cell[-width] + cell[width]));
  }
}

kernel void heat_change(global const float* now, global const float* before, int width, int rows,
                        global float* greatest) {
  const size_t row = get_global_id(1) * width;
  float change = 0;
  for (int x = get_global_id(0); x < width && get_global_id(1) < rows; x += LANES) {
    change = fmax(change, fabs(now[row + x] - before[row + x]));
  }
  // Floats that are not negative have the order of their bits as integers.
  atomic_max((global int*)greatest, as_int(change));
}
