#include "examples/conjugate_gradients/start.hpp"

#include <cmath>
#include <sstream>
#include <stdexcept>

namespace cg {
namespace {

/// Counts from 1, as files do.
std::string entry_text(const Matrix& matrix, std::size_t row, std::size_t column) {
  std::ostringstream text;
  text.precision(12);
  text << "entry (" << row + 1 << ", " << column + 1 << ") is " << matrix.at(row, column);
  return text.str();
}

}  // namespace

std::vector<double> Variables::solution() const {
  std::vector<double> result = x;
  for (double& value : result) {
    value *= length;
  }
  return result;
}

void check_suitable(const Matrix& matrix) {
  std::vector<double> roots(matrix.rows());
  for (std::size_t i = 0; i < matrix.rows(); ++i) {
    if (matrix.at(i, i) <= 0) {
      throw std::runtime_error("the matrix is not positive definite: its diagonal " +
                               entry_text(matrix, i, i));
    }
    roots[i] = std::sqrt(matrix.at(i, i));
  }
  constexpr double rounding = 1e-10;
  for (std::size_t i = 0; i < matrix.rows(); ++i) {
    for (std::size_t k = matrix.starts[i]; k < matrix.starts[i + 1]; ++k) {
      const std::size_t j = matrix.columns[k];
      if (std::abs(matrix.values[k] - matrix.at(j, i)) > rounding * roots[i] * roots[j]) {
        throw std::runtime_error("the matrix is not symmetric: " + entry_text(matrix, i, j) +
                                 ", but " + entry_text(matrix, j, i));
      }
    }
  }
}

Variables start(const Matrix& matrix, std::span<const double> b, double tolerance,
                unsigned most_iterations) {
  long double square = 0;
  for (const long double value : b) {
    square += value * value;
  }
  const std::vector<double> zeros(b.size());
  Variables first{zeros, zeros, zeros, zeros, {}, static_cast<double>(std::sqrt(square))};
  CgState& state = first.state[0];
  for (std::size_t i = 0; i < b.size() && square > 0; ++i) {
    first.scale[i] = 1 / matrix.at(i, i);
    first.r[i] = b[i] / first.length;
    first.p[i] = first.scale[i] * first.r[i];
    state.rz += first.r[i] * first.p[i];
    state.rr += first.r[i] * first.r[i];
  }
  state.goal = tolerance * tolerance * state.rr;
  state.most_iterations = most_iterations;
  state.outcome = state.rr <= state.goal ? cg_converged : cg_running;
  return first;
}

}  // namespace cg
