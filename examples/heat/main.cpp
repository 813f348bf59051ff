// A simulation that owns its main and its arrays. core.cpp has all that it asks of Ceria to step.

#include "examples/common/command_line.hpp"
#include "examples/common/memory.hpp"
#include "examples/common/report.hpp"
#include "examples/heat/core.hpp"
#include "examples/heat/plate.hpp"
#include "examples/heat/share.hpp"
#include "examples/heat/snapshots.hpp"

#include <algorithm>
#include <chrono>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

namespace {

struct Options {
  heat::Plate plate{.width = 1024, .height = 1024};
  std::size_t steps = 2000;
  std::size_t every = 200;
  double tolerance = 1e-7;
  std::string snapshots;
  ceria::Target target = ceria::Target::any;
  bool time = false;
};

struct Outcome {
  std::size_t steps = 0;
  double change = 0;
  bool converged = false;
  std::vector<double> step_times;  ///< the mean of each stretch between checks, in seconds
};

Outcome simulate(ceria::TaskManager& manager, heat::Solver& solver, const heat::Share& share,
                 const Options& options) {
  std::optional<heat::Snapshots> snapshots;
  if (!options.snapshots.empty() && share.leads) {
    snapshots.emplace(manager, options.plate, options.snapshots);
  }
  Outcome outcome;
  const auto take_snapshot = [&] {
    if (!options.snapshots.empty()) {
      const ceria::Buffer<const float> plate = share.gather(solver.temperatures());
      if (snapshots) {
        snapshots->take(plate, outcome.steps);
      }
    }
  };
  take_snapshot();
  examples::Progress progress("stepping", options.steps);
  while (outcome.steps < options.steps && !outcome.converged) {
    const auto start = std::chrono::steady_clock::now();
    const std::size_t steps = std::min(options.every, options.steps - outcome.steps);
    solver.advance(steps);
    outcome.steps += steps;
    take_snapshot();
    outcome.change = share.greatest(solver.last_change());
    outcome.converged = outcome.change < options.tolerance;
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    outcome.step_times.push_back(time.count() / static_cast<double>(steps));
    progress.advance(share.leads ? steps : 0);
  }
  return outcome;
}

void run_share(ceria::TaskManager& manager, const heat::Share& share, const Options& options) {
  // Snapshots take two pictures in turn, and a copy of the one that is being written.
  const std::size_t picture_rows =
      options.snapshots.empty() || !share.leads ? 0 : 3 * options.plate.height;
  examples::require_memory("a plate of this --width and --height", options.plate.width,
                           static_cast<double>(2 * share.rows * sizeof(float) + picture_rows * 3));
  std::vector<float> now(options.plate.width * share.rows);
  std::vector<float> spare(now.size());
  options.plate.solve(now, 0, share.first_row);

  heat::Solver solver(manager, now, spare, static_cast<int>(options.plate.width), options.target,
                      share.exchange);
  Outcome outcome = simulate(manager, solver, share, options);
  manager.wait();
  examples::report_processors(manager.stats());

  const double own_error =
      options.plate.check(solver.temperatures().read(), outcome.steps, share.first_row);
  const double error = share.greatest(own_error);
  if (share.leads) {
    std::cout << (outcome.converged ? "converged" : "stopped") << " after " << outcome.steps
              << " steps: last change " << outcome.change << ", greatest error " << error << '\n';
  }
  if (share.leads && options.time) {
    std::ranges::sort(outcome.step_times);
    std::cout << "seconds for a step: " << outcome.step_times[outcome.step_times.size() / 2]
              << '\n';
  }
}

void run(const ceria::Config& config, const Options& options) {
  if (heat::is_a_rank()) {
    heat::run_as_rank(config, options.plate, [&](auto& manager, const auto& share) {
      run_share(manager, share, options);
    });
  } else {
    ceria::TaskManager manager{config};
    run_share(manager, {.rows = options.plate.height}, options);
  }
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  examples::CommandLine command("heat", "Lets heat spread through a plate until it settles.");
  command.option("--width", options.plate.width, "Cells across", {3, 65535});
  command.option("--height", options.plate.height, "Cells down", {3, 65535});
  command.option("--steps", options.steps, "The most time steps", {.least = 1});
  command.option("--every", options.every, "Steps between checks and snapshots", {.least = 1});
  command.option("--tolerance", options.tolerance, "Stop when a step changes no cell this much");
  command.option("--snapshots", options.snapshots, "A folder for PNG pictures of the plate");
  command.flag("--time", options.time, "Print the median time of a step, checks included");
  command.target_option(options.target);
  return command.run(argc, argv, [&](const ceria::Config& config) { run(config, options); });
}
