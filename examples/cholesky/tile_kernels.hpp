#pragma once

#include <ceria/ceria.hpp>

namespace cholesky {

/// The four operations on tiles. `m`, `n` and `k` are sizes as BLAS names them.
struct TileKernels {
  ceria::Kernel potrf;  ///< (a, info, n): a = its lower factor; info is LAPACK's
  ceria::Kernel trsm;   ///< (l, b, m, n): b = b / transpose(l)
  ceria::Kernel syrk;   ///< (a, c, n, k): c -= a * transpose(a), in the lower triangle
  ceria::Kernel gemm;   ///< (a, b, c, m, n, k): c -= a * transpose(b)
};

/// Registers the kernels with OpenBLAS as their CPU implementations.
TileKernels register_cpu_tiles(ceria::TaskManager& manager);

/// Adds cuBLAS and cuSOLVER. Only a build with `CHOLESKY_HAS_CUDA` has this function.
void add_cuda_tiles(TileKernels& kernels);

}  // namespace cholesky
