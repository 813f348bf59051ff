// Whether Target::any keeps up with the better of the CPU alone and the device alone.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "examples/fft/reference.hpp"
#include "examples/mandelbrot/mandelbrot.hpp"
#include "harness/parallel.hpp"
#include "split/split.hpp"

namespace bench::split {
namespace {

void saxpy_on_cpu(ceria::Block block, float a, std::span<const float> x, std::span<float> y) {
  for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
    y[i] += a * x[i];
  }
}

std::string area(std::size_t width, std::size_t height) {
  return std::to_string(width) + 'x' + std::to_string(height);
}

void saxpy(Session& session, ceria::TaskManager& manager, std::size_t count, int runs) {
  const ceria::Kernel kernel = manager.register_task("split_loops.cl", "saxpy").add(saxpy_on_cpu);
  auto x = zeros<float>(count);
  auto y = zeros<float>(count);
  generate(x, [](std::size_t i) { return static_cast<float>(1 + i % 251); });
  float passes = 0;
  const auto run = [&](ceria::Target target) {
    manager.create_task(kernel).on(target).iterate(count, 2.F, ceria::split(in(manager.wrap(x))),
                                                   ceria::split(inout(manager.wrap(y))));
    manager.wait();
    ++passes;
  };
  compare_targets(
      session, manager, std::to_string(count) + " floats",
      [&](ceria::Target target) { return Contender{.run = [&run, target] { run(target); }}; },
      runs);
  // The sums are whole numbers, and so exact: a wrong element in any pass shows here.
  require_each(
      count, [&](std::size_t i) { return y[i] == 2 * passes * x[i]; }, "saxpy");
}

void draw(Session& session, ceria::TaskManager& manager, std::size_t width, std::size_t height,
          int runs) {
  const ceria::Kernel kernel = mandelbrot::register_kernel(manager);
  const mandelbrot::Scene scene = mandelbrot::frame(width, height, -0.6, 0, 4.2, 500);
  auto counts = zeros<std::uint32_t>(width * height);
  compare_targets(
      session, manager, area(width, height),
      [&](ceria::Target target) {
        return Contender{.prepare = [&] { generate(counts, [](std::size_t) { return 0U; }); },
                         .run =
                             [&, target] {
                               mandelbrot::draw(manager, kernel, scene, manager.wrap(counts), 0,
                                                target);
                               manager.wait();
                             },
                         .verify = [&] { mandelbrot::check(scene, counts); }};
      },
      runs);
}

void filter(Session& session, ceria::TaskManager& manager, std::size_t width, std::size_t height,
            int runs) {
  const fft::Shape shape{width, height, 0.02};
  const fft::Filter high_pass(manager, shape);
  auto original = zeros<fft::Complex>(width * height);
  std::minstd_rand random(1);
  std::ranges::generate(original, [&] {
    return fft::Complex{static_cast<float>(random() % 256) / 255, 0};
  });
  const std::vector<double> reference = fft::filter_with_fftw(shape, original);
  auto plane = zeros<fft::Complex>(original.size());
  const auto compare = [&](std::size_t begin, std::size_t end) {
    fft::compare(std::span(plane).subspan(begin, end - begin), std::span(reference).subspan(begin));
  };
  compare_targets(
      session, manager, area(width, height),
      [&](ceria::Target target) {
        return Contender{
            .prepare = [&] { generate(plane, [&](std::size_t i) { return original[i]; }); },
            .run =
                [&, target] {
                  high_pass.submit(manager.wrap(plane), target);
                  manager.wait();
                },
            .verify = [&] { in_parallel(plane.size(), compare); }};
      },
      runs);
}

}  // namespace

void compare_targets(Session& session, const ceria::TaskManager& manager, const std::string& size,
                     const Placeable& work, int runs) {
  const Times times = time_targets(session, manager, work, runs);
  const bool cpu_wins = times.cpu < times.device;
  const double best = std::min(times.cpu, times.device);
  const long other = std::lround(std::max(times.cpu, times.device) * 1e6);
  session.report({.detail = size,
                  .ceria = times.any,
                  .baseline_name = cpu_wins ? "CPU only" : "device only",
                  .baseline = best,
                  .bar = at_most(1.1 + 20e-6 / best),
                  .note = (cpu_wins ? "device only " : "CPU only ") + std::to_string(other) +
                          " us; " + times.share_text()});
}

void placement(Session& session, Machine& machine) {
  session.work("Target::any, saxpy", [&] {
    saxpy(session, machine.manager(), 1 << 10, 101);
    saxpy(session, machine.manager(), session.size(1 << 20, 1 << 14), 31);
    saxpy(session, machine.manager(), session.size(1 << 26, 1 << 18), 7);
  });
  session.work("Target::any, mandelbrot", [&] {
    draw(session, machine.manager(), 16, 9, 101);
    draw(session, machine.manager(), session.size(640, 64), session.size(360, 36), 21);
    draw(session, machine.manager(), session.size(7680, 320), session.size(4320, 180), 3);
  });
  session.work("Target::any, fft", [&] {
    filter(session, machine.manager(), 16, 16, 101);
    filter(session, machine.manager(), session.size(640, 64), session.size(480, 48), 21);
    filter(session, machine.manager(), session.size(4096, 256), session.size(4096, 256), 3);
  });
}

}  // namespace bench::split
