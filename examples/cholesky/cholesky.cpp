#include "cholesky.hpp"

#include <stdexcept>
#include <string>
#include <vector>

namespace cholesky {

Cholesky::Cholesky(ceria::TaskManager& manager, ceria::Target target)
    : manager_(manager), target_(target), kernels_(register_cpu_tiles(manager)) {
#ifdef CHOLESKY_HAS_CUDA
  add_cuda_tiles(kernels_);
  for (const ceria::DeviceInfo& device : manager.devices()) {
    uses_gpu_ |= device.api == ceria::Api::cuda && target != ceria::Target::cpu;
  }
#endif
}

void Cholesky::factor(const TiledMatrix& a) const {
  using ceria::discard, ceria::in, ceria::inout;
  const auto& [potrf, trsm, syrk, gemm] = kernels_;

  // The critical path runs through the columns from the left, and through the diagonal in each.
  const auto task = [&](const ceria::Kernel& kernel, int i, int j) {
    const int priority = 3 * (a.tiles() - j) - std::min(i - j, 2);
    return manager_.create_task(kernel).on(target_).priority(priority);
  };

  std::vector<ceria::Buffer<int>> infos;
  for (int j = 0; j < a.tiles(); ++j) {
    infos.push_back(manager_.allocate<int>(1, ceria::Usage::scratch));
    for (int k = 0; k < j; ++k) {
      task(syrk, j, j).spawn(in(a(j, k)), inout(a(j, j)), a.size(j), a.size(k));
    }
    task(potrf, j, j).spawn(inout(a(j, j)), discard(infos.back()), a.size(j));
    a(j, j).prefetch();  // a finished tile goes home while the work goes on

    for (int i = j + 1; i < a.tiles(); ++i) {
      for (int k = 0; k < j; ++k) {
        task(gemm, i, j)
            .spawn(in(a(i, k)), in(a(j, k)), inout(a(i, j)), a.size(i), a.size(j), a.size(k));
      }
      task(trsm, i, j).spawn(in(a(j, j)), inout(a(i, j)), a.size(i), a.size(j));
      a(i, j).prefetch();
    }
  }

  for (int j = 0; j < a.tiles(); ++j) {
    if (const int info = infos[j].read()[0]; info != 0) {
      throw std::domain_error("the matrix is not positive definite: its leading minor of order " +
                              std::to_string(j * a.tile + info) + " is not positive");
    }
  }
}

int Cholesky::tile_for(int order) const {
  return uses_gpu_ ? std::clamp(order / 2048 * 256, 512, 2048) : 256;
}

}  // namespace cholesky
