#include "cuda_support.hpp"
#include "tile_kernels.hpp"

#include <ceria/cuda.hpp>

namespace cholesky {
namespace {

constexpr double one = 1;
constexpr double minus_one = -1;

struct Blas {
  explicit Blas(cudaStream_t stream) {
    cublasHandle_t created = nullptr;
    check(cublasCreate(&created), "cublasCreate");
    handle.reset(created);
    check(cublasSetStream(created, stream), "cublasSetStream");
  }

  std::unique_ptr<cublasContext, decltype(&cublasDestroy)> handle{nullptr, cublasDestroy};
};

// A handle owns a workspace, so each stream has its own.
cublasHandle_t blas(ceria::CudaContext& cuda) {
  return cuda.stream_storage.get<Blas>(cuda.stream).handle.get();
}

void cuda_potrf(ceria::CudaContext& cuda, double* a, int* info, int n) {
  cuda.stream_storage.get<Solver>(cuda.stream).potrf(a, info, n);
}

void cuda_trsm(ceria::CudaContext& cuda, const double* l, double* b, int m, int n) {
  check(cublasDtrsm(blas(cuda), CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T,
                    CUBLAS_DIAG_NON_UNIT, m, n, &one, l, n, b, m),
        "trsm");
}

void cuda_syrk(ceria::CudaContext& cuda, const double* a, double* c, int n, int k) {
  check(cublasDsyrk(blas(cuda), CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, n, k, &minus_one, a, n, &one,
                    c, n),
        "syrk");
}

void cuda_gemm(ceria::CudaContext& cuda, const double* a, const double* b, double* c, int m, int n,
               int k) {
  check(cublasDgemm(blas(cuda), CUBLAS_OP_N, CUBLAS_OP_T, m, n, k, &minus_one, a, m, b, n, &one, c,
                    m),
        "gemm");
}

}  // namespace

void add_cuda_tiles(TileKernels& kernels) {
  kernels.potrf.add(ceria::cuda_call(cuda_potrf));
  kernels.trsm.add(ceria::cuda_call(cuda_trsm));
  kernels.syrk.add(ceria::cuda_call(cuda_syrk));
  kernels.gemm.add(ceria::cuda_call(cuda_gemm));
}

}  // namespace cholesky
