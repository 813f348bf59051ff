// Both kernels run in groups of LANES work-items of one row.

#include <ceria/reduce.h>

// Defaults, for compiling this file by itself.
#ifndef LANES
#define LANES 256
#endif

// Each cell becomes the mean of itself and its four neighbours. One on the edge keeps its value.
kernel void heat_step(global const float* restrict from, global float* restrict to, int width,
                      int height) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  if (x < width) {
    global const float* cell = from + (size_t)y * width + x;
    const bool edge = x == 0 || x == width - 1 || y == 0 || y == height - 1;
    to[(size_t)y * width + x] =
        edge ? *cell : 0.2f * (*cell + (cell[-1] + cell[1]) + (cell[-width] + cell[width]));
  }
}

// Raises `greatest` to the greatest difference between the two plates. One group takes a row.
kernel void heat_change(global const float* now, global const float* before, int width,
                        global float* greatest) {
  const size_t row = get_global_id(1) * width;
  float change = 0;
  for (int start = 0; start < width; start += LANES) {
    const int x = start + get_global_id(0);
    if (x < width) {
      change = fmax(change, fabs(now[row + x] - before[row + x]));
    }
  }
  CERIA_MAXIMUM(float, greatest, change);
}
