// Particles that push each other in a periodic box, and fall into a hole in its middle. Their
// number and the length of a step are known only to the tasks, so a step is recorded once.

#include "examples/common/command_line.hpp"
#include "examples/common/memory.hpp"
#include "examples/common/report.hpp"
#include "examples/particles/reference.hpp"

#include <ceria/ceria.hpp>

#include <cmath>
#include <iostream>
#include <random>

namespace {

constexpr double per_cell = 2;

void scatter(const ceria::View<Particle>& particles, double side) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> place(0, side);
  std::uniform_real_distribution<double> speed(-1, 1);
  for (unsigned id = 0; id < particles.size(); ++id) {
    do {
      particles[id] = {{place(random), place(random), place(random)},
                       {speed(random), speed(random), speed(random)},
                       id};
    } while (is_swallowed(particles[id], side));
  }
}

void run(const ceria::Config& config, std::size_t capacity, std::size_t steps,
         ceria::Target target) {
  examples::require_memory("--particles " + std::to_string(capacity), capacity,
                           6 * sizeof(Particle));
  ceria::TaskManager manager{config};
  const auto task = [&](const char* name) {
    return manager.create_task(manager.register_task("particles.cl", name)).on(target);
  };
  // With fewer than three cells, a neighbour would be met on both sides.
  const int side =
      std::max(3, static_cast<int>(std::cbrt(static_cast<double>(capacity) / per_cell)));
  const auto particles = manager.allocate<Particle>(capacity);
  const auto moved = manager.allocate<Particle>(capacity, ceria::Usage::scratch);
  const auto forces = manager.allocate<double>(3 * capacity, ceria::Usage::scratch);
  const auto cells = manager.allocate<std::uint32_t>(capacity, ceria::Usage::scratch);
  const auto stays = manager.allocate<std::uint32_t>(capacity, ceria::Usage::scratch);
  const auto starts =
      manager.allocate<std::uint32_t>(side * side * side + 1, ceria::Usage::scratch);
  const auto count = manager.allocate<std::uint32_t>(1);
  const auto haste = manager.allocate<double>(1);
  const auto dt = manager.allocate<double>(1);
  const auto time = manager.allocate<double>(1);
  scatter(particles.write(), side);
  manager.fill(count, static_cast<std::uint32_t>(capacity));

  const ceria::Graph step = manager.record([&] {
    const auto alive = up_to(capacity, count);
    task("find_cells").iterate(capacity, side, value_of(count), particles, cells);
    sort_by_key(manager, cells, particles, target);
    task("find_starts").iterate(starts.size(), value_of(count), cells, starts);
    manager.fill(haste, 0.0);
    task("find_forces")
        .iterate(alive, side, particles, starts, forces, reduce(haste, ceria::maximum));
    task("choose_step").spawn(value_of(haste), dt, time);
    manager.fill(stays, 0);
    task("move").iterate(alive, side, value_of(dt), forces, particles, moved, stays);
    compact(manager, moved, stays, particles, count, target);
  });
  const auto snapshot = [&] {
    const auto view = particles.slice(0, count.read()[0]).read();
    return std::vector(view.begin(), view.end());
  };
  step.replay(steps - 1);
  const std::vector<Particle> before = snapshot();
  step.replay();
  const std::vector<Particle> after = snapshot();
  examples::report_processors(manager.stats());
  const std::size_t checked = check_step(before, after, dt.read()[0], side);
  std::cout << after.size() << " of " << capacity << " particles are left at time "
            << time.read()[0] << "; the last step of " << checked << " agrees with all pairs\n";
}

}  // namespace

int main(int argc, char** argv) {
  std::size_t count = 10'000;
  std::size_t steps = 200;
  ceria::Target target = ceria::Target::any;
  examples::CommandLine command("particles",
                                "Moves particles with short-range forces, by cell lists.");
  command.option("--particles", count, "Number of particles at the start", {1, 1'000'000'000});
  command.option("--steps", steps, "Number of time steps", {.least = 1});
  command.target_option(target);
  return command.run(argc, argv,
                     [&](const ceria::Config& config) { run(config, count, steps, target); });
}
