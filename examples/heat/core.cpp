#include "examples/heat/core.hpp"

namespace heat {

Solver::Solver(ceria::TaskManager& manager, std::span<float> now, std::span<float> spare, int width,
               ceria::Target target, AfterStep after_step)
    : manager_(manager),
      target_(target),
      after_step_(std::move(after_step)),
      width_(width),
      height_(now.size() / width) {
  const ceria::KernelOptions options{.needs = {"LANES"}};
  const auto fit = [&](const char* name) {
    return examples::fit_group(manager.register_task("heat.cl", name, options), "LANES", target,
                               lanes);
  };
  step_ = fit("heat_step");
  change_ = fit("heat_change");
  now_ = manager.borrow(now);
  before_ = manager.borrow(spare);
  greatest_ = manager.allocate<float>(1);
  two_steps_ = manager.record([&] { step(), step(); });
}

ceria::Task Solver::step() {
  std::swap(now_, before_);
  const auto& [kernel, group] = step_;
  const ceria::Range whole_groups{(width_ + group - 1) / group * group, height_};
  auto task = manager_.create_task(kernel).on(target_).group_size({group, 1});
  ceria::Task done = task.iterate(whole_groups, in(before_), out(now_), width_, height_);
  after_step_(now_);
  return done;
}

ceria::Task Solver::advance(std::size_t steps) {
  ceria::Task done = two_steps_.replay(steps / 2);
  if (steps % 2 == 1) {  // the arrays change roles, and the graph with them
    done = step();
    two_steps_ = manager_.record([&] { step(), step(); });
  }
  return done;
}

float Solver::last_change() {
  manager_.fill(greatest_, 0.F);
  const auto& [kernel, group] = change_;
  auto task = manager_.create_task(kernel).on(target_).group_size({group, 1});
  task.iterate({group, height_}, in(now_), in(before_), width_, reduce(greatest_, ceria::maximum));
  return greatest_.read()[0];
}

}  // namespace heat
