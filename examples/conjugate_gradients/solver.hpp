// Conjugate gradients as Ceria's tasks.
#pragma once

#include "examples/conjugate_gradients/start.hpp"

#include <ceria/ceria.hpp>

namespace cg {

/// Borrows a matrix and the variables. They are current after `manager.wait()`.
class Solver {
 public:
  Solver(ceria::TaskManager& manager, const Matrix& matrix, Variables& variables,
         ceria::Target target);

  /// Submits one iteration, or replays several. Those after the stop change nothing.
  void submit();
  void replay(std::size_t iterations) const { iteration_.replay(iterations); }

  /// Waits for the iterations so far.
  [[nodiscard]] CgState state() const { return state_.read()[0]; }

 private:
  ceria::TaskManager& manager_;
  ceria::Target target_;
  ceria::Kernel multiply_, advance_, judge_, turn_;
  std::size_t group_ = lanes;
  ceria::Buffer<const std::uint32_t> starts_, columns_;
  ceria::Buffer<const double> values_;
  ceria::Buffer<double> x_, r_, p_, scale_;
  ceria::Buffer<CgState> state_;
  ceria::Buffer<double> ap_, pap_, rz_rr_;
  ceria::Graph iteration_;
};

}  // namespace cg
