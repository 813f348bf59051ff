// The four kernels of an iteration. Their range may reach past the last row.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#include <ceria/reduce.h>

#include "cg_state.h"

// Multiplies the matrix by `p`, and adds to the dot product of `p` and the result.
kernel void multiply(uint rows, global const uint* starts, global const uint* columns,
                     global const double* values, global const double* p,
                     global double* restrict ap, global double* pap) {
  const uint i = get_global_id(0);
  double mine = 0;
  if (i < rows) {
    double sum = 0;
    for (uint k = starts[i]; k < starts[i + 1]; ++k) {
      sum += values[k] * p[columns[k]];
    }
    ap[i] = sum;
    mine = p[i] * sum;
  }
  CERIA_SUM(double, pap, mine);
}

// Takes the step along `p`, and adds to the two dot products of the new residual.
kernel void advance(uint rows, global const struct CgState* state, global const double* pap,
                    global const double* p, global const double* ap, global const double* scale,
                    global double* restrict x, global double* restrict r, global double* rz_rr) {
  const uint i = get_global_id(0);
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

// The stopping test, for a single work-item.
kernel void judge(global struct CgState* state, global const double* pap,
                  global const double* rz_rr) {
  *state = cg_judge(*state, *pap, rz_rr[0], rz_rr[1]);
}

// Finds the next direction.
kernel void turn(uint rows, global const struct CgState* state, global const double* scale,
                 global const double* r, global double* p) {
  const uint i = get_global_id(0);
  if (i < rows) {
    p[i] = scale[i] * r[i] + state->beta * p[i];
  }
}
