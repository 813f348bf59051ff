#pragma once

#include "tests/support/stand_in.hpp"
#include "tests/workers/workers.hpp"

namespace ceria::test {

/// Tests of what a kernel's facts do for OpenCL devices, which count as GPUs here.
class WithDrivers : public Workers {
 protected:
  void SetUp() override {
    if (devices().empty() || devices()[0].api != Api::opencl) {
      GTEST_SKIP() << "no OpenCL device";
    }
  }

  /// Replaces `machine`.
  void start(const std::string& which, std::optional<std::int64_t> cap = {}) {
    Config wanted = config(which);
    wanted.device_memory = cap;
    machine.emplace(wanted);
    stand_in_for_gpus(*machine);
  }

  /// The kernel `k` of `text`.
  Kernel make(const std::string& text) {
    folder.write("k.cl", text);
    return machine->register_task("k.cl", "k");
  }

  TaskBuilder<Kernel> on_device(const std::string& text) {
    return machine->create_task(make(text)).on(Target::device);
  }

  std::optional<TaskManager> machine;
};

/// The parameter is "opencl" or "cuda".
class WithEitherApi : public WithDrivers, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (!on_cuda()) {
      WithDrivers::SetUp();
    } else if (!has_cuda()) {
      GTEST_SKIP() << "no CUDA device";
    }
  }

  static bool on_cuda() { return GetParam() == "cuda"; }
  static std::string first_device() { return GetParam() + ":0"; }
};

#define CERIA_WITH_BOTH_APIS(Suite)                                    \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("opencl", "cuda"), \
                           [](const auto& instance) { return instance.param; })

}  // namespace ceria::test
