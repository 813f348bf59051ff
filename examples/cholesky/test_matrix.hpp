#pragma once

#include "tiled_matrix.hpp"

#include <limits>

namespace cholesky {

/// A symmetric matrix that is a function of its indices, so that checking needs no copy of it.
/// Off the diagonal its entries are scattered over [-0.5, 0.5).
struct TestMatrix {
  double diagonal = 0;  ///< above half the order, the matrix is sure to be positive definite

  /// Submits the tasks that write the matrix to `a`.
  void write(ceria::TaskManager& manager, const TiledMatrix& a) const;

  /// |A x - L transpose(L) x| / |A x| for a fixed, scattered x. It takes O(n^2) steps.
  [[nodiscard]] double residual(ceria::TaskManager& manager, const TiledMatrix& l) const;

  /// The largest residual that rounding explains.
  static double tolerance(int order) {
    return (order + 16) * std::numeric_limits<double>::epsilon();
  }
};

}  // namespace cholesky
