// c = a * b + SALT for square matrices of a multiple of 8 rows. A new SALT defeats every cache.
#ifndef SALT
#define SALT 0
#endif
constexpr unsigned tile = 8;

__global__ void tiled_product(const unsigned* a, const unsigned* b, unsigned* c, unsigned n) {
  __shared__ unsigned left[tile][tile], right[tile][tile];
  const unsigned column = blockIdx.x * tile + threadIdx.x;
  const unsigned row = blockIdx.y * tile + threadIdx.y;
  unsigned sum = SALT;
  for (unsigned first = 0; first < n; first += tile) {
    left[threadIdx.y][threadIdx.x] = a[row * n + first + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(first + threadIdx.y) * n + column];
    __syncthreads();
    for (unsigned k = 0; k < tile; ++k) {
      sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    }
    __syncthreads();
  }
  c[row * n + column] = sum;
}
