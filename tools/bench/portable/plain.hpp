#pragma once

#include <cstdint>

/// The kernels of portable.cl as plain C++ loops under OpenMP.
namespace bench::plain {

struct Arrays {
  const float* a;
  const float* b;
  const std::uint32_t* index;
  float* out;
  int n;
};

void triad(Arrays arrays);
void stencil(Arrays arrays);
void maths(Arrays arrays);
void sparse(Arrays arrays);
void product(Arrays arrays);
void bodies(Arrays arrays);
void divergent(Arrays arrays);

}  // namespace bench::plain
