#ifndef STEP
#define STEP 1
#endif

__device__ inline unsigned index_x() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void add(int* values, int amount, unsigned count) {
  if (index_x() < count) {
    values[index_x()] += amount * STEP;
  }
}

__global__ void negate(int* values, unsigned count) {
  if (index_x() < count) {
    values[index_x()] = -values[index_x()];
  }
}

namespace outer::inner {
__global__ void __launch_bounds__(128) square(int* values, unsigned count) {
  if (index_x() < count) {
    values[index_x()] *= values[index_x()];
  }
}
}  // namespace outer::inner

template <class T, int Factor>
__global__ void scale(T* values, unsigned count) {
  if (index_x() < count) {
    values[index_x()] *= Factor;
  }
}

__global__ void number_cells(unsigned* cells, unsigned width, unsigned height) {
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  if (index_x() < width && y < height) {
    cells[y * width + index_x()] = y * width + index_x();
  }
}

// One block, with all the values in dynamic shared memory.
__global__ void reverse(int* values, unsigned count) {
  extern __shared__ int copy[];
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
    copy[i] = values[i];
  }
  __syncthreads();
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
    values[i] = copy[count - 1 - i];
  }
}

// Late enough that work which did not wait for it reads the old value.
extern "C" __global__ void store_late(int* value, int amount) {
  const long long start = clock64();
  while (clock64() - start < 200'000'000) {
  }
  *value = amount;
}

__global__ void write_wild(int* values) { values[1ULL << 44] = 1; }
