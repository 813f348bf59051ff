// A simulation that owns its main and its arrays. core.cpp has all that it asks of Ceria to step.

#include "examples/common/command_line.hpp"
#include "examples/common/report.hpp"
#include "examples/heat/core.hpp"
#include "examples/heat/plate.hpp"
#include "examples/heat/snapshots.hpp"

#include <algorithm>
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
};

struct Outcome {
  std::size_t steps = 0;
  float change = 0;
  bool converged = false;
};

Outcome simulate(ceria::TaskManager& manager, heat::Solver& solver, const Options& options) {
  std::optional<heat::Snapshots> snapshots;
  if (!options.snapshots.empty()) {
    snapshots.emplace(manager, options.plate, options.snapshots);
    snapshots->take(solver.temperatures(), 0);
  }
  examples::Progress progress("stepping", options.steps);
  Outcome outcome;
  while (outcome.steps < options.steps && !outcome.converged) {
    const std::size_t steps = std::min(options.every, options.steps - outcome.steps);
    solver.advance(steps);
    outcome.steps += steps;
    if (snapshots) {
      snapshots->take(solver.temperatures(), outcome.steps);
    }
    outcome.change = solver.last_change();
    outcome.converged = outcome.change < options.tolerance;
    progress.advance(steps);
  }
  return outcome;
}

void run(const ceria::Config& config, const Options& options) {
  std::vector<float> now(options.plate.width * options.plate.height);
  std::vector<float> spare(now.size());
  options.plate.solve(now);

  ceria::TaskManager manager{config};
  heat::Solver solver(manager, now, spare, static_cast<int>(options.plate.width), options.target);
  const Outcome outcome = simulate(manager, solver, options);
  manager.wait();
  examples::report_processors(manager.stats());

  const double error = options.plate.check(solver.temperatures().read(), outcome.steps);
  std::cout << (outcome.converged ? "converged" : "stopped") << " after " << outcome.steps
            << " steps: last change " << outcome.change << ", greatest error " << error << '\n';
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
  command.target_option(options.target);
  return command.run(argc, argv, [&](const ceria::Config& config) { run(config, options); });
}
