#include "examples/implicit_heat/conduction.hpp"

namespace implicit_heat {

Conduction::Conduction(ceria::TaskManager& manager, std::size_t cells, ceria::Target target)
    : total(manager.allocate<double>(1)),
      iterations(manager.allocate<std::uint64_t>(1)),
      going(manager.allocate<int>(1)) {
  const auto task = [&](const char* name) {
    return manager.create_task(manager.register_task("implicit_heat.cl", name)).on(target);
  };
  const ceria::Range grid{cells, cells};
  const std::size_t all = grid.count();
  const double area = side / static_cast<double>(cells) * side / static_cast<double>(cells);
  const auto field = [&] { return manager.allocate<double>(all, ceria::Usage::scratch); };
  const auto density = field();
  const auto left = field();
  const auto lower = field();
  const auto u = field();
  const auto r = field();
  const auto p = field();
  const auto w = field();
  const auto rr = manager.allocate<double>(1);
  const auto next_rr = manager.allocate<double>(1);
  const auto pw = manager.allocate<double>(1);
  const auto goal = manager.allocate<double>(1);

  const ceria::Graph iteration = manager.record([&] {
    task("multiply").iterate(grid, cells, left, lower, p, w, reduce(pw, ceria::sum));
    task("advance").iterate(all, value_of(rr), value_of(pw), p, w, u, r,
                            reduce(next_rr, ceria::sum));
    task("turn").iterate(all, value_of(rr), value_of(next_rr), r, p);
    task("judge").spawn(value_of(goal), rr, next_rr, pw, going, iterations);
  });
  const ceria::Graph step = manager.record([&] {
    manager.fill(rr, 0.0);
    task("begin_step").iterate(grid, cells, left, lower, u, r, p, reduce(rr, ceria::sum));
    task("set_goal").spawn(rr, goal, going);
    iteration.replay_while(going, 100 * cells);
  });
  whole = manager.record([&] {
    manager.fill(iterations, 0);
    manager.fill(total, 0.0);
    task("start").iterate(grid, cells, density, u);
    task("conductances").iterate(grid, cells, time_step / area, density, left, lower);
    step.replay(steps);
    task("weigh").iterate(all, area, density, u, reduce(total, ceria::sum));
  });
}

}  // namespace implicit_heat
