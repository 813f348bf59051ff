__global__ void add_within(int* values, int term, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) {
    values[i] += term;
  }
}
