__device__ int cell() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void raise_all(int* values, int count) {
  if (cell() < count) {
    values[cell()] += 1;
  }
}

extern "C" __global__ void double_into(const int* from, int* to, int count) {
  if (cell() < count) {
    to[cell()] = 2 * from[cell()];
  }
}

extern "C" __global__ void clear_inside(int* values, int count) {
  if (cell() > 0 && cell() < count - 1) {
    values[cell()] = -1;
  }
}
