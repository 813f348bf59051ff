#include "tile_kernels.hpp"

#include <cblas.h>
#include <f77blas.h>

#include <span>

namespace cholesky {
namespace {

using In = std::span<const double>;
using InOut = std::span<double>;

void cpu_potrf(InOut a, std::span<int> info, int n) {
  char lower = 'L';
  dpotrf_(&lower, &n, a.data(), &n, info.data());
}

void cpu_trsm(In l, InOut b, int m, int n) {
  cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, m, n, 1, l.data(), n,
              b.data(), m);
}

void cpu_syrk(In a, InOut c, int n, int k) {
  cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, n, k, -1, a.data(), n, 1, c.data(), n);
}

void cpu_gemm(In a, In b, InOut c, int m, int n, int k) {
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, m, n, k, -1, a.data(), m, b.data(), n, 1,
              c.data(), m);
}

}  // namespace

TileKernels register_cpu_tiles(ceria::TaskManager& manager) {
  openblas_set_num_threads(1);  // the tasks are the parallelism
  return {manager.register_task("potrf", cpu_potrf), manager.register_task("trsm", cpu_trsm),
          manager.register_task("syrk", cpu_syrk), manager.register_task("gemm", cpu_gemm)};
}

}  // namespace cholesky
