extern "C" __global__ void reverse_groups(unsigned* values) {
  extern __shared__ unsigned scratch[];
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  scratch[threadIdx.x] = values[i];
  __syncthreads();
  values[i] = scratch[blockDim.x - 1 - threadIdx.x];
}

extern "C" __global__ void note_range(unsigned* sizes, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) {
    sizes[i] = count;
  }
}
