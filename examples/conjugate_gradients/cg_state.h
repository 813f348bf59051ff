// The scalars of conjugate gradients, for the host, cg.cl and the benchmark's CUDA alike. They live
// in a buffer and the stopping test is a task, so that no iteration waits for the host.
#pragma once

#ifdef __CUDACC__
#define CG_SHARED static inline __device__
#else
#define CG_SHARED static inline
#endif

enum CgOutcome { cg_running, cg_converged, cg_exhausted, cg_indefinite, cg_overflowed };

// r is the residual, z the residual over the diagonal, and p the direction of the next step.
struct CgState {
  double rz;
  double rr;
  double goal;  // for rr
  double beta;  // the share of the old direction in the next
  unsigned iterations;
  unsigned most_iterations;
  unsigned outcome;
};

// The length of the step. After the stop it is 0, so that further iterations change nothing.
CG_SHARED double cg_alpha(struct CgState state, double pap) {
  return state.outcome == cg_running && pap > 0 ? state.rz / pap : 0;
}

// The state after an iteration that gave these dot products.
CG_SHARED struct CgState cg_judge(struct CgState state, double pap, double rz, double rr) {
  const double largest = 1.7e308;
  state.beta = 0;
  if (state.outcome != cg_running) {
    return state;
  }
  ++state.iterations;
  if (pap <= 0) {
    state.outcome = cg_indefinite;
  } else if (!(pap < largest && rz < largest && rr < largest)) {
    state.outcome = cg_overflowed;
  } else if (rr <= state.goal) {
    state.outcome = cg_converged;
  } else if (state.iterations == state.most_iterations) {
    state.outcome = cg_exhausted;
  } else {
    state.beta = rz / state.rz;
  }
  state.rz = rz;
  state.rr = rr;
  return state;
}
