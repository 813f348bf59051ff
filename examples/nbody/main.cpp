// Gravity between all pairs of bodies, with tiles in local memory. Energy is the check.

#include "examples/common/command_line.hpp"
#include "examples/common/groups.hpp"
#include "examples/common/memory.hpp"
#include "examples/common/report.hpp"

#include <ceria/ceria.hpp>

#include <array>
#include <cmath>
#include <iostream>
#include <random>
#include <span>
#include <stdexcept>
#include <utility>

namespace {

/// A kernel's `float4`: a position and a mass, or a velocity and 0.
using Vector = std::array<float, 4>;

constexpr std::size_t largest_tile = 64;
constexpr float softening = 0.01F;  // added to squared distances, to keep near misses gentle
constexpr double allowed_drift = 1e-3;

float softened_square(const Vector& a, const Vector& b) {
  return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) +
         (a[2] - b[2]) * (a[2] - b[2]) + softening;
}

struct Energy {
  double kinetic;
  double potential;

  [[nodiscard]] double total() const { return kinetic + potential; }
};

void add_energy(ceria::Block block, std::span<const Vector> bodies,
                std::span<const Vector> velocities, std::span<double> sums) {
  for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
    const Vector& v = velocities[i];
    double depth = 0;
    for (const Vector& other : bodies.first(i)) {
      depth += other[3] / std::sqrt(softened_square(bodies[i], other));
    }
    sums[0] += 0.5 * bodies[i][3] * (v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
    sums[1] -= bodies[i][3] * depth;
  }
}

Energy measure_energy(ceria::TaskManager& manager, const ceria::Buffer<Vector>& bodies,
                      const ceria::Buffer<Vector>& velocities) {
  const ceria::Buffer<double> sums = manager.allocate<double>(2);
  manager.iterate(add_energy, bodies.size(), in(bodies), in(velocities), reduce(sums, ceria::sum));
  const auto result = sums.read();
  return {result[0], result[1]};
}

/// A slowly turning cloud of total mass 1, which starts to fall in on itself.
void make_cloud(const ceria::View<Vector>& bodies, const ceria::View<Vector>& velocities) {
  std::mt19937 random(1);
  std::normal_distribution<float> place(0, 0.5F);
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    bodies[i] = {place(random), place(random), place(random),
                 1 / static_cast<float>(bodies.size())};
    velocities[i] = {-0.3F * bodies[i][1], 0.3F * bodies[i][0], 0, 0};
  }
}

void judge(const Energy& before, const Energy& after) {
  const double drift =
      std::abs(after.total() - before.total()) / (before.kinetic - before.potential);
  std::cout << "kinetic energy " << before.kinetic << " to " << after.kinetic << ", potential "
            << before.potential << " to " << after.potential << ", drift " << drift << '\n';
  if (!(drift <= allowed_drift)) {
    throw std::runtime_error("wrong result: energy is not conserved; try a smaller --dt");
  }
}

void run(const ceria::Config& config, std::size_t count, std::size_t steps, float dt,
         ceria::Target target) {
  examples::require_memory("--bodies " + std::to_string(count), count, 3 * sizeof(Vector));
  ceria::TaskManager manager{config};
  const ceria::KernelOptions options{.defines = {{"SOFTENING", softening}}, .needs = {"TILE"}};
  const examples::GroupKernel tiled = examples::fit_group(
      manager.register_task("nbody.cl", "nbody_step", options), "TILE", target, largest_tile);
  const std::size_t tile = tiled.group;

  const std::size_t padded = (count + tile - 1) / tile * tile;  // with bodies of no mass
  ceria::Buffer<Vector> bodies = manager.allocate<Vector>(padded);
  ceria::Buffer<Vector> moved = manager.allocate<Vector>(padded);
  const ceria::Buffer<Vector> velocities = manager.allocate<Vector>(padded);
  make_cloud(bodies.slice(0, count).write(), velocities.write());
  const Energy before = measure_energy(manager, bodies, velocities);

  const auto step = [&](float kick, float drift) {
    ceria::Task task = manager.create_task(tiled.kernel)
                           .on(target)
                           .group_size(tile)
                           .iterate(padded, in(bodies), split(inout(velocities)), split(out(moved)),
                                    padded, kick, drift, ceria::local<Vector>(tile));
    std::swap(bodies, moved);
    return task;
  };
  {
    // Leapfrog: between the first and the last half kick, velocities lag half a step behind.
    examples::Progress progress("stepping", steps);
    std::array<ceria::Task, 8> in_flight;
    for (std::size_t i = 0; i < steps; ++i) {
      std::exchange(in_flight[i % in_flight.size()], step(i == 0 ? dt / 2 : dt, dt)).wait();
      progress.advance(1);
    }
    step(dt / 2, 0).wait();
  }
  const Energy after = measure_energy(manager, bodies, velocities);
  examples::report_processors(manager.stats());
  judge(before, after);
}

}  // namespace

int main(int argc, char** argv) {
  std::size_t count = 4096;
  std::size_t steps = 100;
  double dt = 0.001;
  ceria::Target target = ceria::Target::any;
  examples::CommandLine command("nbody", "Lets a cloud of bodies fall together under gravity.");
  command.option("--bodies", count, "Number of bodies", {1, 100'000'000});
  command.option("--steps", steps, "Number of time steps", {.least = 1});
  command.option("--dt", dt, "The length of a step; the cloud collapses in about 1", {1e-9, 1});
  command.target_option(target);
  return command.run(argc, argv, [&](const ceria::Config& config) {
    run(config, count, steps, static_cast<float>(dt), target);
  });
}
