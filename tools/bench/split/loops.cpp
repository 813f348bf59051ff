// Large loops: shared by the CPU and a device, pipelined, and under a cap on device memory.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "harness/opencl.hpp"
#include "harness/parallel.hpp"
#include "split/split.hpp"
#include "split_loops_cl.hpp"

namespace bench::split {
namespace {

std::uint64_t scrambled(std::uint64_t value, std::uint32_t rounds) {
  for (std::uint32_t round = 0; round < rounds; ++round) {
    value = (value ^ (value >> 29U)) * 0x9e3779b97f4a7c15U;
  }
  return value;
}

void scramble_on_cpu(ceria::Block block, std::span<const std::uint64_t> from,
                     std::span<std::uint64_t> to, std::uint32_t rounds) {
  for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
    to[i] = scrambled(from[i], rounds);
  }
}

/// A kernel whose work can be set. Each run starts and ends with its data on the host alone.
class Scramble {
 public:
  Scramble(ceria::TaskManager& manager, ceria::Buffer<std::uint64_t> from,
           ceria::Buffer<std::uint64_t> to)
      : manager_(manager),
        kernel_(manager.register_task("split_loops.cl", "scramble").add(scramble_on_cpu)),
        from_(std::move(from)),
        to_(std::move(to)) {
    generate(from_.write(), [](std::size_t i) { return i + 1; });
  }

  Contender on(ceria::Target target) {
    return {.prepare = [this] { change_samples(); },
            .run =
                [this, target] {
                  manager_.create_task(kernel_).on(target).iterate(
                      from_.size(), ceria::split(in(from_)), ceria::split(discard(to_)), rounds_);
                  const auto on_host = to_.read();
                },
            .verify = [this] { verify(sample_spacing); }};
  }

  /// Raises the work until the CPU, which it slows, takes about `lag` times as long as the device,
  /// which is bound by its transfers.
  void calibrate(const Session& session, double lag) {
    // Lent memory is pinned, and so gets faster, after its first few crossings.
    const double device = session.medians({on(ceria::Target::device)}, {3, 6})[0];
    for (int attempt = 0; attempt < 8; ++attempt) {
      const double ratio = session.medians({on(ceria::Target::cpu)}, {3, 1})[0] / device;
      if (ratio >= 0.9 * lag && (ratio <= 1.7 || rounds_ == 1)) {
        return;
      }
      const long wanted = std::lround(rounds_ * lag / ratio);
      rounds_ = std::clamp<long>(wanted, ratio < lag ? rounds_ + 1 : 1, 4L * rounds_);
    }
  }

  void verify(std::size_t spacing) const {
    const auto from = from_.read();
    const auto to = to_.read();
    require_each(
        (from.size() + spacing - 1) / spacing,
        [&](std::size_t i) { return to[i * spacing] == scrambled(from[i * spacing], rounds_); },
        "scrambled values");
  }

  [[nodiscard]] std::uint32_t rounds() const { return rounds_; }

 private:
  static constexpr std::size_t sample_spacing = 4099;

  /// No earlier result can then pass for this run's, and no device has a current copy.
  void change_samples() const {
    const auto from = from_.write();
    for (std::size_t i = 0; i < from.size(); i += sample_spacing) {
      ++from[i];
    }
  }

  ceria::TaskManager& manager_;
  ceria::Kernel kernel_;
  ceria::Buffer<std::uint64_t> from_;
  ceria::Buffer<std::uint64_t> to_;
  std::uint32_t rounds_ = 1;
};

void compare_with_sum(Session& session, const ceria::TaskManager& manager, Scramble scramble,
                      std::size_t count) {
  scramble.calibrate(session, 1.5);
  const Times times = time_targets(
      session, manager, [&](ceria::Target target) { return scramble.on(target); }, 7);
  const double device_cores = cores_kept_busy(scramble.on(ceria::Target::device));
  const Contender shared = scramble.on(ceria::Target::any);  // once more, to check every element
  shared.prepare();
  shared.run();
  scramble.verify(1);

  const auto rate = [&](double time) { return static_cast<double>(count) / time / 1e6; };
  const std::string rates = "CPU " + std::to_string(std::lround(rate(times.cpu))) + ", device " +
                            std::to_string(std::lround(rate(times.device))) + " M/s at " +
                            std::to_string(scramble.rounds()) + " rounds";
  if (!session.quick() &&
      std::max(times.cpu, times.device) > 2 * std::min(times.cpu, times.device)) {
    throw std::runtime_error("the two rates did not come within 2x: " + rates);
  }
  session.report({.ceria = rate(times.any),
                  .baseline_name = "sum of the two rates",
                  .baseline = rate(times.cpu) + rate(times.device),
                  .bar = at_least(0.85),
                  .unit = "M/s",
                  .note = rates + "; the device alone keeps " +
                          std::to_string(std::lround(device_cores)) + " cores busy; " +
                          times.share_text()});
}

/// A vector that every pass adds 1 to, so that one check at the end covers all of them.
class Passes {
 public:
  explicit Passes(std::size_t bytes)
      : values_(zeros<std::uint32_t>(bytes / sizeof(std::uint32_t))) {
    generate(values_, [](std::size_t i) { return static_cast<std::uint32_t>(i); });
  }

  Contender through(ceria::TaskManager& manager, bool asks_for_split = true) {
    return {.run = [this, &manager, asks_for_split,
                    kernel = manager.register_task("split_loops.cl", "increment")] {
      auto values = inout(manager.wrap(values_));
      manager.create_task(kernel)
          .on(ceria::Target::device)
          .iterate(values_.size(), asks_for_split ? ceria::split(values) : values);
      manager.wait();
      ++passes_;
    }};
  }

  Contender through(const OpenCl& opencl) {
    const std::size_t bytes = std::span(values_).size_bytes();
    const cl::Buffer buffer = opencl.buffer(bytes);
    cl::Kernel kernel(opencl.program(split_loops_cl), "increment");
    kernel.setArg(0, buffer);
    return {.run = [this, queue = opencl.queue(), buffer, kernel, bytes] {
      queue.enqueueWriteBuffer(buffer, CL_FALSE, 0, bytes, values_.data());
      queue.enqueueNDRangeKernel(kernel, cl::NullRange, values_.size());
      queue.enqueueReadBuffer(buffer, CL_TRUE, 0, bytes, values_.data());
      ++passes_;
    }};
  }

  void verify() const {
    require_each(
        values_.size(), [this](std::size_t i) { return values_[i] == i + passes_; },
        "incremented values");
  }

 private:
  std::vector<std::uint32_t> values_;
  std::uint32_t passes_ = 0;
};

}  // namespace

void together(Session& session, Machine& opencl) {
  const std::size_t count = session.size(1 << 26, 1 << 18);
  using Word = std::uint64_t;
  // Here the cores and the link compete for the host's memory.
  const auto measure = [&](const std::string& api, Machine& machine) {
    session.work("CPU and device together, " + api + ", allocated", [&] {
      ceria::TaskManager& manager = machine.manager();
      compare_with_sum(
          session, manager,
          Scramble(manager, manager.allocate<Word>(count), manager.allocate<Word>(count)), count);
    });
    // The vectors stay lent through all runs, as in a simulation of many steps.
    session.work("CPU and device together, " + api + ", std::vector", [&] {
      ceria::TaskManager& manager = machine.manager();
      std::vector<Word> from(count);
      std::vector<Word> to(count);
      compare_with_sum(session, manager,
                       Scramble(manager, manager.borrow(from), manager.borrow(to)), count);
    });
  };
  measure("OpenCL", opencl);
  Machine cuda(session, ceria::Api::cuda);  // which can pin the vectors in place
  measure("CUDA", cuda);
}

void pipelining(Session& session, Machine& machine) {
  const std::size_t bytes = session.size(1 << 30, 16 << 20);
  session.work("one split call over 1 GiB of std::vector", [&] {
    const OpenCl opencl(session.device(ceria::Api::opencl));
    Passes passes(bytes);
    const auto times =
        session.medians({passes.through(machine.manager()), passes.through(opencl)}, {3, 1});
    passes.verify();
    session.report({.ceria = times[0],
                    .baseline_name = "plain OpenCL",
                    .baseline = times[1],
                    .bar = faster_by(3)});
  });
  session.work("one plain call over 1 GiB of std::vector", [&] {
    const OpenCl opencl(session.device(ceria::Api::opencl));
    Passes passes(bytes);
    // Whichever follows plain OpenCL finds cold caches, so that does not take turns with them.
    const auto times = session.medians(
        {passes.through(machine.manager(), false), passes.through(machine.manager())}, {7, 2});
    const double by_hand = session.medians({passes.through(opencl)}, {3, 1})[0];
    passes.verify();
    session.report({.ceria = times[0],
                    .baseline_name = "with split",
                    .baseline = times[1],
                    .bar = at_most(1.1)});
    session.report({.ceria = times[0],
                    .baseline_name = "plain OpenCL",
                    .baseline = by_hand,
                    .bar = faster_by(7)});
  });
  session.work("a streaming pass over 4x device_memory", [&] {
    ceria::TaskManager capped{
        {.devices = session.device(ceria::Api::opencl).id, .device_memory = bytes / 4}};
    Passes passes(bytes);
    const auto times =
        session.medians({passes.through(capped), passes.through(machine.manager())}, {5, 2});
    passes.verify();
    require(capped.stats().device_memory <= bytes / 4, "the cap was passed");
    const double gigabytes = static_cast<double>(bytes) / 1e9;
    session.report({.ceria = gigabytes / times[0],
                    .baseline_name = "no cap",
                    .baseline = gigabytes / times[1],
                    .bar = at_least(0.85),
                    .unit = "GB/s"});
  });
}

}  // namespace bench::split
