#pragma once

#include "tile_kernels.hpp"
#include "tiled_matrix.hpp"

namespace cholesky {

/// Factors symmetric positive definite matrices as L * transpose(L), tile by tile.
class Cholesky {
 public:
  explicit Cholesky(ceria::TaskManager& manager, ceria::Target target = ceria::Target::any);

  /// Replaces the lower triangle by L. Throws `std::domain_error` if the matrix is not positive
  /// definite, and its contents are then unspecified.
  void factor(const TiledMatrix& a) const;

  /// A tile size that keeps the manager's processors busy and their libraries near their peak.
  [[nodiscard]] int tile_for(int order) const;

 private:
  ceria::TaskManager& manager_;
  ceria::Target target_;
  TileKernels kernels_;
  bool uses_gpu_ = false;
};

}  // namespace cholesky
