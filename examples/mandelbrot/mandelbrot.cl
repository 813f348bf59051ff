#pragma OPENCL FP_CONTRACT OFF

// Defaults, for compiling this file by itself.
#ifndef FROM_DEVICE
#define FROM_DEVICE 0x80000000u
#endif

typedef struct {
  float left;
  float top;
  float pixel;
  uint width;
  uint iterations;
} Scene;

kernel void mandelbrot(global uint* counts, Scene scene, ulong band_offset, ulong piece_offset) {
  const size_t column = get_global_id(0);
  const size_t row = get_global_id(1);
  const float cx = scene.left + scene.pixel * (float)column;
  const float cy = scene.top - scene.pixel * (float)(band_offset + piece_offset + row);
  float x = 0;
  float y = 0;
  uint count = 0;
  for (; count < scene.iterations && x * x + y * y <= 4; ++count) {
    const float next_x = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next_x;
  }
  counts[row * scene.width + column] = count | FROM_DEVICE;
}
