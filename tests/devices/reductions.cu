#include <ceria/reduce.h>

// The tests' blocks divide their ranges.
__device__ unsigned place() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void put(const void* from, void* to) {
  static_cast<char*>(to)[place()] = static_cast<const char*>(from)[place()];
}

__global__ void add_up(const int* values, int* total) { CERIA_SUM(int, total, values[place()]); }

__global__ void spread(const int* total, int* values) {
  values[place()] = (values[place()] + *total) % 1009;
}

__global__ void survey(const int* values, double* sums, long long* least, float* greatest) {
  const unsigned row = blockIdx.y * blockDim.y + threadIdx.y;
  const int value = values[row * gridDim.x * blockDim.x + place()];
  CERIA_SUM(double, sums, value / 4.0);
  CERIA_SUM(double, sums + 1, 1);
  CERIA_MINIMUM(long long, least, value * 0x100000000LL);
  CERIA_MAXIMUM(float, greatest, -1.F - abs(value));
}

__global__ void extremes(const float* values, float* least, float* greatest) {
  CERIA_MINIMUM(float, least, values[place()]);
  CERIA_MAXIMUM(float, greatest, values[place()]);
}
