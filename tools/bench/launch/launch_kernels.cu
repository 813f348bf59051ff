// Ceria compiles this file, and the baselines include it.

static __global__ void increment(unsigned* counters) { counters[threadIdx.x] += 1; }

static __global__ void light(const float* from, float* to, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) {
    to[i] = 2 * from[i] + 1;
  }
}
