// Kernels with variables. With -DHOST it is a whole program, as files from elsewhere are.
#ifdef HOST
#include <iostream>
#include <vector>
#endif

struct Line {
  int slope;
  int offset;
};

__constant__ int weights[3];
__constant__ int start = 5;
__constant__ const int fixed[2] = {1, 2};
namespace lines {
__constant__ Line table[2][2];
}
__device__ int hits[4];

// With many turns it is slow enough to overlap with its neighbours.
__global__ void weigh(const int* from, int* to, unsigned count, int turns) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) {
    int sum = 0;
    for (int turn = 0; turn < turns; ++turn) {
      sum += weights[(turn + i) % 3] * from[i];
    }
    to[i] = sum;
  }
}

__global__ void follow(int* value) {
  const Line line = lines::table[1][*value % fixed[1]];
  *value = start * line.slope + line.offset;
}

__global__ void count_hits(const int* bins, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) {
    atomicAdd(&hits[bins[i] % 4], 1);
  }
}

__global__ void first(int* value) { *value = start; }

extern "C" __global__ void plain(long long* sums, int number, float real, Line line) {
  sums[0] = number + static_cast<int>(real) + line.offset;
}

template <class T, int Factor>
__global__ void times(T* value) {
  *value *= Factor;
}
template __global__ void times<int, 3>(int*);

#ifdef HOST
int main() {
  const std::vector<int> values{1, 2, 3};
  cudaMemcpyToSymbol(weights, values.data(), sizeof weights);
  times<float, 2><<<1, 1>>>(nullptr);
  std::cout << cudaDeviceSynchronize() << '\n';
}
#endif
