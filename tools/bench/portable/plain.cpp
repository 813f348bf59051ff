#include "plain.hpp"

#include <algorithm>
#include <cmath>

// What -march=native would give, in a program that is built on one machine and run on another.
// OpenMP's threads run the body of a loop as a function of its own, which gets the clones too.
#ifdef __clang__
#define NATIVE __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define NATIVE __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#endif

namespace bench::plain {

NATIVE void triad(Arrays arrays) {
#pragma omp parallel for firstprivate(arrays)
  for (int i = 0; i < arrays.n; ++i) {
    arrays.out[i] = arrays.a[i] + 3.F * arrays.b[i];
  }
}

NATIVE void stencil(Arrays arrays) {
#pragma omp parallel for firstprivate(arrays)
  for (int y = 1; y < arrays.n - 1; ++y) {
    const auto [a, b, index, out, n] = arrays;
    for (int at = y * n + 1; at < (y + 1) * n - 1; ++at) {
      out[at] = 0.2F * (a[at] + a[at - 1] + a[at + 1] + a[at - n] + a[at + n]);
    }
  }
}

NATIVE void maths(Arrays arrays) {
#pragma omp parallel for firstprivate(arrays)
  for (int i = 0; i < arrays.n; ++i) {
    const float a = arrays.a[i];
    const float b = arrays.b[i] + 1.F;
    arrays.out[i] = std::exp(a) + std::log(b) + std::sin(a) + std::pow(b, a);
  }
}

NATIVE void sparse(Arrays arrays) {
#pragma omp parallel for firstprivate(arrays)
  for (int row = 0; row < arrays.n; ++row) {
    const auto [a, b, index, out, n] = arrays;
    float sum = 0;
    for (std::uint32_t entry = index[row]; entry < index[row + 1]; ++entry) {
      sum += a[entry] * b[index[n + 1 + entry]];
    }
    out[row] = sum;
  }
}

NATIVE void product(Arrays arrays) {
#pragma omp parallel for firstprivate(arrays)
  for (int row = 0; row < arrays.n; ++row) {
    const auto [a, b, index, out, n] = arrays;
    std::fill_n(out + row * n, n, 0.F);
    for (int k = 0; k < n; ++k) {
      const float left = a[row * n + k];
      for (int column = 0; column < n; ++column) {
        out[row * n + column] += left * b[k * n + column];
      }
    }
  }
}

NATIVE void bodies(Arrays arrays) {
#pragma omp parallel for firstprivate(arrays)
  for (int i = 0; i < arrays.n; ++i) {
    const auto [a, b, index, out, n] = arrays;
    float sum = 0;
    for (int j = 0; j < n; ++j) {
      const float dx = a[j] - a[i];
      const float dy = a[n + j] - a[n + i];
      const float dz = a[2 * n + j] - a[2 * n + i];
      sum += b[j] / std::sqrt(dx * dx + dy * dy + dz * dz + 0.01F);
    }
    out[i] = sum;
  }
}

NATIVE void divergent(Arrays arrays) {
#pragma omp parallel for firstprivate(arrays) schedule(dynamic, 1024)
  for (int i = 0; i < arrays.n; ++i) {
    int steps = 0;
    for (std::uint64_t value = i + 1; value != 1; ++steps) {
      value = value % 2 == 0 ? value / 2 : 3 * value + 1;
    }
    arrays.out[i] = static_cast<float>(steps);
  }
}

}  // namespace bench::plain
