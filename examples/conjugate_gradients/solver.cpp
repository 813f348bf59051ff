#include "examples/conjugate_gradients/solver.hpp"

#include "examples/common/groups.hpp"

namespace cg {

Solver::Solver(ceria::TaskManager& manager, const Matrix& matrix, Variables& variables,
               ceria::Target target)
    : manager_(manager),
      target_(target),
      starts_(manager.borrow(matrix.starts)),
      columns_(manager.borrow(matrix.columns)),
      values_(manager.borrow(matrix.values)),
      x_(manager.borrow(variables.x)),
      r_(manager.borrow(variables.r)),
      p_(manager.borrow(variables.p)),
      scale_(manager.borrow(variables.scale)),
      state_(manager.borrow(variables.state)),
      ap_(manager.allocate<double>(matrix.rows(), ceria::Usage::scratch)),
      pap_(manager.allocate<double>(1)),
      rz_rr_(manager.allocate<double>(2)) {
  multiply_ = manager.register_task("cg.cl", "multiply");
  advance_ = manager.register_task("cg.cl", "advance");
  judge_ = manager.register_task("cg.cl", "judge");
  turn_ = manager.register_task("cg.cl", "turn");
  for (const ceria::Kernel& kernel : {multiply_, advance_, turn_}) {
    group_ = examples::group_for(kernel, target, group_);
  }
  iteration_ = manager.record([&] { submit(); });
}

void Solver::submit() {
  const std::size_t rows = x_.size();
  const auto each_row = [&](const ceria::Kernel& kernel, const auto&... arguments) {
    manager_.create_task(kernel).on(target_).group_size(group_).iterate(
        (rows + group_ - 1) / group_ * group_, rows, arguments...);
  };
  manager_.fill(pap_, 0.0);
  each_row(multiply_, in(starts_), in(columns_), in(values_), in(p_), out(ap_),
           reduce(pap_, ceria::sum));
  manager_.fill(rz_rr_, 0.0);
  each_row(advance_, in(state_), in(pap_), in(p_), in(ap_), in(scale_), inout(x_), inout(r_),
           reduce(rz_rr_, ceria::sum));
  manager_.create_task(judge_).on(target_).spawn(inout(state_), in(pap_), in(rz_rr_));
  each_row(turn_, in(state_), in(scale_), in(r_), inout(p_));
}

}  // namespace cg
