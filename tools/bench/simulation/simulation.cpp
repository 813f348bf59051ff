#include <ceria/ceria.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "examples/heat/core.hpp"
#include "examples/heat/plate.hpp"
#include "harness/bench.hpp"
#include "simulation/cuda_loop.hpp"
#include "simulation/ranks.hpp"
#include "tests/support/run_program.hpp"

namespace bench::simulation {
namespace {

/// The heat example on a square plate. Its data stays where it is between runs.
class Heat {
 public:
  Heat(ceria::TaskManager& manager, std::size_t side, ceria::Target target)
      : plate_{side, side},
        now_(first_temperatures(side)),
        spare_(side * side),
        solver_(manager, now_, spare_, static_cast<int>(side), target) {}

  static std::vector<float> first_temperatures(std::size_t side) {
    std::vector<float> cells(side * side);
    heat::Plate{side, side}.solve(cells);
    return cells;
  }

  Contender stepping(std::size_t steps) {
    return {.run = [this, steps] {
      solver_.advance(steps).wait();
      steps_ += steps;
    }};
  }

  /// The temperatures, checked against the exact solution.
  [[nodiscard]] ceria::View<const float> result() const {
    ceria::View<const float> cells = solver_.temperatures().read();
    plate_.check(cells, steps_);
    return cells;
  }

 private:
  heat::Plate plate_;
  std::vector<float> now_;
  std::vector<float> spare_;
  heat::Solver solver_;
  std::size_t steps_ = 0;
};

void against_cuda([[maybe_unused]] Session& session, [[maybe_unused]] std::size_t side,
                  [[maybe_unused]] std::size_t steps, [[maybe_unused]] Bar bar) {
#if BENCH_HAS_CUDA
  const ceria::DeviceInfo device = session.device(ceria::Api::cuda);
  ceria::TaskManager manager{{.devices = device.id}};
  Heat anywhere(manager, side, ceria::Target::any);
  Heat on_device(manager, side, ceria::Target::device);
  CudaLoop loop(device.index, Heat::first_temperatures(side), static_cast<int>(side));
  const auto times = session.medians(
      {anywhere.stepping(steps), on_device.stepping(steps), {.run = [&] { loop.advance(steps); }}},
      {7, 10});

  const std::vector<float> expected = loop.temperatures();
  require(std::ranges::equal(anywhere.result(), expected) &&
              std::ranges::equal(on_device.result(), expected),
          "heat differs from the CUDA loop");
  const auto count = static_cast<double>(steps);
  for (const int row : {0, 1}) {
    session.report({.detail = row == 0 ? "a step on any processor" : "a step on the device",
                    .ceria = times[row] / count,
                    .baseline_name = "CUDA loop",
                    .baseline = times[2] / count,
                    .bar = bar});
  }
#else
  throw Missing("the CUDA loop needs nvcc");
#endif
}

/// Compares `sample` under managers with and without a trace. Each sample has a new manager, so
/// that the trace's bound on memory never spares it work.
void report_tracing(Session& session, const ceria::Config& config, const std::string& task_name,
                    const std::function<double(ceria::TaskManager&)>& sample) {
  const ceria::test::TemporaryFolder folder;
  ceria::Config traced = config;
  traced.trace = folder / "trace.json";
  const auto measure = [&](const ceria::Config& settings) {
    ceria::TaskManager manager{settings};
    return sample(manager);
  };
  std::vector<double> with;
  std::vector<double> without;
  for (int round = 0; round < session.size(5, 1); ++round) {
    with.push_back(measure(traced));
    without.push_back(measure(config));
  }
  const std::string trace = ceria::test::read_file(traced.trace);
  require(trace.find(task_name) != std::string::npos, "the trace has no task named " + task_name);
  session.report({.ceria = median(with),
                  .baseline_name = "no trace",
                  .baseline = median(without),
                  .bar = at_most(1.05),
                  .note = "for each task; writing the trace's " +
                          std::to_string(trace.size() >> 10U) + " KiB at the end is not timed"});
}

/// The time for each task on one worker, with chains of tasks that each keep it busy for 20 us.
double busy_chains(ceria::TaskManager& manager, std::size_t length) {
  const auto busy = [](std::span<std::uint64_t> count) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(20);
    while (std::chrono::steady_clock::now() < end) {
    }
    ++count[0];
  };
  std::vector<ceria::Buffer<std::uint64_t>> chains(4 * manager.cpu_workers());
  std::ranges::generate(chains, [&] { return manager.allocate<std::uint64_t>(1); });
  auto task = manager.create_task(busy).name("busy");
  const auto run = [&](std::size_t links) {
    for (std::size_t i = 0; i < links * chains.size(); ++i) {
      task.spawn(inout(chains[i % chains.size()]));
    }
    manager.wait();
  };
  run(length / 10);
  const double time = seconds([&] { run(length); });
  for (const auto& chain : chains) {
    require(chain.read()[0] == length + length / 10, "a chain's count");
  }
  return time / static_cast<double>(4 * length);
}

/// The time for each of heat's steps on a device, where each is a task and a launch of its own.
double single_launches(ceria::TaskManager& manager, std::size_t side, std::size_t steps) {
  const ceria::Kernel kernel =
      manager.register_task("heat.cl", "heat_step", {.defines = {{"LANES", heat::lanes}}});
  auto step = manager.create_task(kernel).on(ceria::Target::device).group_size({heat::lanes, 1});
  auto now = manager.allocate<float>(side * side);
  auto before = manager.allocate<float>(side * side);
  std::ranges::copy(Heat::first_temperatures(side), now.write().begin());
  const auto run = [&] {
    for (std::size_t i = 0; i < steps; ++i) {
      std::swap(now, before);
      step.iterate({side, side}, in(before), out(now), side, side);
    }
    manager.wait();
  };
  run();
  const double time = seconds(run);
  heat::Plate{side, side}.check(now.read(), 2 * steps);
  require(manager.stats().device_tasks == 2 * steps, "each step is one task on the device");
  return time / static_cast<double>(steps);
}

/// Heat's steps on a plate of this side take about 20 us on an H100 or H200.
constexpr std::size_t side_for_20_us = 2304;

void trace_single_launches(Session& session, ceria::Api api) {
  report_tracing(
      session, {.devices = session.device(api).id}, "heat_step", [&](ceria::TaskManager& manager) {
        return single_launches(manager, session.size<std::size_t>(side_for_20_us, heat::lanes),
                               session.size(2000, 20));
      });
}

void run(Session& session) {
  session.work("heat 8192^2",
               [&] { against_cuda(session, session.size(8192, 512), 200, at_most(1.05)); });
  session.work("heat 256^2", [&] { against_cuda(session, 256, 2000, faster_by(2)); });
  session.work("tracing 20 us CPU tasks", [&] {
    report_tracing(session, {.devices = "none"}, "busy", [&](ceria::TaskManager& manager) {
      return busy_chains(manager, session.size(500, 50));
    });
  });
  session.work("tracing heat's steps on a device", [&] {
    const std::string device =
        session.device(session.quick() ? ceria::Api::opencl : ceria::Api::cuda).id;
    const std::size_t steps = session.size(2000, 20);
    report_tracing(session, {.devices = device}, "heat_step", [&](ceria::TaskManager& manager) {
      Heat heat(manager, session.size<std::size_t>(side_for_20_us, 64), ceria::Target::device);
      const double time = session.medians({heat.stepping(steps)}, {1, 1})[0];
      const auto checked = heat.result();
      return time / static_cast<double>(steps);
    });
  });
  session.work("tracing single launches, CUDA",
               [&] { trace_single_launches(session, ceria::Api::cuda); });
  session.work("tracing single launches, OpenCL",
               [&] { trace_single_launches(session, ceria::Api::opencl); });
  measure_ranks(session);
}

const Suite suite{"simulation", "the heat example, on ranks too, and the cost of a trace", run};

}  // namespace
}  // namespace bench::simulation
