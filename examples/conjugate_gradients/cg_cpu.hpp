// The four kernels of an iteration, on the CPU. Their range may reach past the last row.
#pragma once

#include "examples/conjugate_gradients/cg_state.h"

#include <ceria/range.hpp>

#include <algorithm>
#include <cstdint>
#include <span>

namespace cg::cpu {

using Indices = std::span<const std::uint32_t>;
using Input = std::span<const double>;
using Output = std::span<double>;

/// Multiplies the matrix by `p`, and adds to the dot product of `p` and the result.
inline void multiply(ceria::Block block, std::size_t rows, Indices starts, Indices columns,
                     Input values, Input p, Output ap, Output pap) {
  double total = 0;
  for (std::size_t i = block.begin[0]; i < std::min(block.end[0], rows); ++i) {
    double sum = 0;
    for (std::size_t k = starts[i]; k < starts[i + 1]; ++k) {
      sum += values[k] * p[columns[k]];
    }
    ap[i] = sum;
    total += p[i] * sum;
  }
  pap[0] += total;
}

/// Takes the step along `p`, and adds to the two dot products of the new residual.
inline void advance(ceria::Block block, std::size_t rows, std::span<const CgState> state, Input pap,
                    Input p, Input ap, Input scale, Output x, Output r, Output rz_rr) {
  const double alpha = cg_alpha(state[0], pap[0]);
  double rz = 0;
  double rr = 0;
  for (std::size_t i = block.begin[0]; i < std::min(block.end[0], rows); ++i) {
    const double left = r[i] - alpha * ap[i];
    rr += left * left;
    rz += left * left * scale[i];
    x[i] += alpha * p[i];
    r[i] = left;
  }
  rz_rr[0] += rz;
  rz_rr[1] += rr;
}

/// The stopping test; a single call.
inline void judge(std::span<CgState> state, Input pap, Input rz_rr) {
  state[0] = cg_judge(state[0], pap[0], rz_rr[0], rz_rr[1]);
}

/// Finds the next direction.
inline void turn(ceria::Block block, std::size_t rows, std::span<const CgState> state, Input scale,
                 Input r, Output p) {
  const double beta = state[0].beta;
  for (std::size_t i = block.begin[0]; i < std::min(block.end[0], rows); ++i) {
    p[i] = scale[i] * r[i] + beta * p[i];
  }
}

}  // namespace cg::cpu
