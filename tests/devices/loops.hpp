#pragma once

#include "tests/runtime/support.hpp"
#include "tests/support/stand_in.hpp"

namespace ceria::test {

inline void blur_on_cpu(Block block, ConstInts from, Ints to, int reach, int size, int front,
                        int back) {
  for (auto i = static_cast<int>(block.begin[0]); i < static_cast<int>(block.end[0]); ++i) {
    int total = 0;
    for (int j = std::max(i - reach, -front); j <= std::min(i + reach, size - 1 + back); ++j) {
      total += from[front + j];
    }
    to[i] = total % 10007;
  }
}

/// A manager on every OpenCL device, with the kernels of loops.cl. It starts with no cost model.
struct Loops {
  explicit Loops(Config config = {})
      : manager([&] {
          config.cpu_workers = config.cpu_workers.value_or(2);
          config.devices = config.devices.empty() ? "opencl" : config.devices;
          return config;
        }()) {
    forget_costs(add.add([](Block block, Ints values, int amount) {
      for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
        values[i] += amount;
      }
    }));
    forget_costs(blur.add(blur_on_cpu));
  }

  /// Makes it new to the cost model, whatever earlier runs have stored.
  Kernel forget_costs(const Kernel& kernel) {
    detail::KernelCost& cost = *detail::implementations_of(kernel, manager.core())->cost;
    for (std::size_t processor = 0; processor <= manager.devices().size(); ++processor) {
      cost.points(processor) = {};
    }
    return kernel;
  }

  Kernel load(const char* entry) {
    stand_in_for_gpus(manager);
    return forget_costs(manager.register_task("loops.cl", entry));
  }

  TaskBuilder<Kernel> on_device(const Kernel& kernel) {
    return manager.create_task(kernel).on(Target::device);
  }

  Task step(const Buffer<int>& from, const Buffer<int>& to, int reach,
            Target target = Target::any) {
    return manager.create_task(blur).on(target).iterate(to.size(), split(in(from), {.halo = reach}),
                                                        split(out(to)), reach, piece_size,
                                                        piece_halo_front, piece_halo_back);
  }

  TaskManager manager;
  Kernel add = load("add");
  Kernel blur = load("blur");
};

inline std::vector<int> blurred(const std::vector<int>& from, int reach) {
  std::vector<int> to(from.size());
  blur_on_cpu({{}, {from.size(), 1, 1}}, from, to, reach, static_cast<int>(from.size()), 0, 0);
  return to;
}

/// Tests that need an OpenCL device.
struct WithDevice : testing::Test {
  void SetUp() override {
    const std::vector<DeviceInfo> all = devices();
    if (all.empty() || all[0].api != Api::opencl) {
      GTEST_SKIP() << "no OpenCL device";
    }
  }
};

}  // namespace ceria::test
