#pragma OPENCL FP_CONTRACT OFF

// Defaults, for compiling this file by itself.
#ifndef MARK
#define MARK 0
#endif

typedef struct {
  float left;
  float top;
  float pixel;
  uint width;
  uint iterations;
} Scene;

// For each pixel of a band of rows, the iterations until it escapes.
kernel void mandelbrot(global uint* counts, Scene scene, ulong first_row) {
  const size_t column = get_global_id(0);
  const size_t row = get_global_id(1);
  const float cx = scene.left + scene.pixel * (float)column;
  const float cy = scene.top - scene.pixel * (float)(first_row + row);
  float x = 0;
  float y = 0;
  uint count = 0;
  for (; count < scene.iterations && x * x + y * y <= 4; ++count) {
    const float next_x = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next_x;
  }
  counts[row * scene.width + column] = count | MARK;
}
