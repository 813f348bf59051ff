#pragma once

#include "examples/common/groups.hpp"

#include <ceria/ceria.hpp>

#include <cstddef>
#include <functional>
#include <span>

namespace heat {

/// The kernels run in groups of up to this many work-items of one row. heat.cl takes it as `LANES`.
inline constexpr int lanes = 256;

/// Time steps on two of the program's own arrays, each of whole rows of `width` cells.
/// `now` holds the first temperatures. Both are handed back by the destructor.
class Solver {
 public:
  /// Submits what else belongs to a step, given its new temperatures.
  using AfterStep = std::function<void(const ceria::Buffer<float>&)>;

  Solver(
      ceria::TaskManager& manager, std::span<float> now, std::span<float> spare, int width,
      ceria::Target target = ceria::Target::any, AfterStep after_step = [](const auto&) {});

  /// Submits time steps, and returns a task that is done when they are.
  ceria::Task advance(std::size_t steps);

  /// Waits for the steps so far, and returns the greatest change of a cell in the last one.
  float last_change();

  /// The temperatures after the steps submitted so far: either of the two arrays.
  [[nodiscard]] ceria::Buffer<const float> temperatures() const { return now_; }

 private:
  ceria::Task step();

  ceria::TaskManager& manager_;
  ceria::Target target_;
  AfterStep after_step_;
  int width_;
  std::size_t height_;
  examples::GroupKernel step_;
  examples::GroupKernel change_;
  ceria::Buffer<float> now_;
  ceria::Buffer<float> before_;
  ceria::Buffer<float> greatest_;
  ceria::Graph two_steps_;
};

}  // namespace heat
