// The baseline's kernels: those of examples/conjugate_gradients/cg.cl, written in CUDA.
#pragma once

#include <ceria/reduce.h>

#include "examples/conjugate_gradients/cg_state.h"

__global__ void multiply(unsigned rows, const unsigned* starts, const unsigned* columns,
                         const double* values, const double* p, double* __restrict__ ap,
                         double* pap) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  double mine = 0;
  if (i < rows) {
    double sum = 0;
    for (unsigned k = starts[i]; k < starts[i + 1]; ++k) {
      sum += values[k] * p[columns[k]];
    }
    ap[i] = sum;
    mine = p[i] * sum;
  }
  CERIA_SUM(double, pap, mine);
}

__global__ void advance(unsigned rows, const CgState* state, const double* pap, const double* p,
                        const double* ap, const double* scale, double* __restrict__ x,
                        double* __restrict__ r, double* rz_rr) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  double rr = 0;
  double rz = 0;
  if (i < rows) {
    const double alpha = cg_alpha(*state, *pap);
    const double left = r[i] - alpha * ap[i];
    rr = left * left;
    rz = rr * scale[i];
    x[i] += alpha * p[i];
    r[i] = left;
  }
  CERIA_SUM(double, rz_rr, rz);
  CERIA_SUM(double, rz_rr + 1, rr);
}

__global__ void judge(CgState* state, const double* pap, const double* rz_rr) {
  *state = cg_judge(*state, *pap, rz_rr[0], rz_rr[1]);
}

__global__ void turn(unsigned rows, const CgState* state, const double* scale, const double* r,
                     double* p) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows) {
    p[i] = scale[i] * r[i] + state->beta * p[i];
  }
}
