// What an iteration works on, and its values before the first.
#pragma once

#include "examples/conjugate_gradients/cg_state.h"
#include "examples/conjugate_gradients/matrix.hpp"

#include <array>
#include <span>
#include <vector>

namespace cg {

/// The size of a group of work-items.
inline constexpr unsigned lanes = 256;

/// These solve for b over its `length`, so that the units of b cannot make a square overflow.
struct Variables {
  std::vector<double> x;
  std::vector<double> r;
  std::vector<double> p;
  std::vector<double> scale;  ///< Jacobi's preconditioner: one over the diagonal
  std::array<CgState, 1> state{};
  double length = 0;

  [[nodiscard]] std::vector<double> solution() const;
};

/// Throws unless the matrix is symmetric, with a positive diagonal.
void check_suitable(const Matrix& matrix);

/// Starts from x = 0. The iterations stop when |r| is at most `tolerance` |b|.
Variables start(const Matrix& matrix, std::span<const double> b, double tolerance,
                unsigned most_iterations);

}  // namespace cg
