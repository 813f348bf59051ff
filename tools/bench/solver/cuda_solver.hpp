#pragma once

#include <memory>

#include "examples/conjugate_gradients/start.hpp"

namespace bench::solver {

/// The example's iterations as one would write them in CUDA: the same kernels, in blocks of the
/// same size, on one stream. They add straight into the dot products, which a memset clears.
class CudaSolver {
 public:
  CudaSolver(int device, const cg::Matrix& matrix);
  ~CudaSolver();

  void start(const cg::Variables& first);

  /// Each runs the iterations and fetches the state: by a loop of launches, or by one graph of them
  /// all, which is captured at the first call with that count.
  CgState loop(std::size_t iterations);
  CgState graph(std::size_t iterations);

  [[nodiscard]] std::vector<double> x() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bench::solver
