// The kernels of conformance.cl. Those without bounds are launched in whole blocks.

typedef float Real;
struct Affine {
  int offset;
  Real scale;
  long unused;
};

__device__ unsigned long long index_x() { return 1ULL * blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void add(unsigned* values, unsigned amount) { values[index_x()] += amount; }

extern "C" __global__ void affine(const int* from, Real* to, Affine map) {
  to[index_x()] = (from[index_x()] + map.offset) * map.scale;
}

extern "C" __global__ void number(unsigned* cells, unsigned width, unsigned height,
                                  unsigned depth) {
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  const unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
  if (index_x() < width && y < height && z < depth) {
    const unsigned i = (z * height + y) * width + index_x();
    cells[i] += i + 1;
  }
}

extern "C" __global__ void note_last(unsigned long long* last, unsigned long long first,
                                     unsigned long long count) {
  if (index_x() >= first && index_x() < count) {
    last[index_x() - first] = index_x();
  }
}
