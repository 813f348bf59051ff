#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace bench::simulation {

/// heat's time steps as one would write them in CUDA: the same arithmetic, in blocks of the same
/// shape, launched in a loop on one stream.
class CudaLoop {
 public:
  CudaLoop(int device, std::span<const float> temperatures, int width);

  /// Runs the steps, and waits for them.
  void advance(std::size_t steps);

  [[nodiscard]] std::vector<float> temperatures() const;

 private:
  int width_;
  int height_;
  std::shared_ptr<void> stream_;
  std::shared_ptr<float> now_;
  std::shared_ptr<float> before_;
};

}  // namespace bench::simulation
