#pragma once

#include "tests/runtime/support.hpp"
#include "tests/support/fake_device.hpp"
#include "tests/support/stand_in.hpp"

#include <algorithm>

namespace ceria::test {

/// A manager on one device, with the kernels of cells.cl. They run there.
class Cells : public testing::TestWithParam<std::string> {
 protected:
  static constexpr int size = 1000;

  void SetUp() override {
    if (GetParam() == "fake") {
      teach_fake();
      owner.reset(new TaskManager(fake::make_manager({device})));  // NOLINT(modernize-make-unique)
      return;
    }
    const std::vector<DeviceInfo> all = devices();
    const auto found =
        std::ranges::find(all, GetParam() == "cuda" ? Api::cuda : Api::opencl, &DeviceInfo::api);
    if (found == all.end()) {
      GTEST_SKIP() << "no such device";
    }
    owner = std::make_unique<TaskManager>(Config{.cpu_workers = 2, .devices = found->id});
    stand_in_for_gpus(*owner);
  }

  TaskManager& manager() { return *owner; }

  /// Runs a kernel over its first buffer's elements.
  template <class First, class... Others>
  Task run(const char* entry, const First& first, const Others&... others) {
    Kernel& kernel = kernels[entry];
    if (!kernel) {
      kernel = owner->register_task(GetParam() == "cuda" ? "cells.cu" : "cells.cl", entry);
    }
    return owner->create_task(kernel)
        .on(Target::device)
        .iterate(first.buffer.size(), first, others..., first.buffer.size());
  }

  static std::vector<int> all(int value) {
    std::vector<int> values(size, value);
    return values;
  }
  static std::vector<int> framed(int edge) {
    std::vector<int> values = all(-1);
    values.front() = values.back() = edge;
    return values;
  }

  fake::Device device{{.graphs = true}};
  std::unique_ptr<TaskManager> owner;
  std::map<std::string, Kernel> kernels;

 private:
  void teach_fake() const {
    const auto cells = fake::buffer<int>();
    const auto count = fake::value<int>();
    device.add_kernel("raise_all", {cells, count}, [](const fake::Call& call) {
      std::ranges::for_each(call.buffer<int>(0), [](int& value) { ++value; });
    });
    device.add_kernel("double_into", {fake::buffer<const int>(), cells, count},
                      [](const fake::Call& call) {
                        std::ranges::transform(call.buffer<int>(0), call.buffer<int>(1).begin(),
                                               [](int value) { return 2 * value; });
                      });
    device.add_kernel("clear_inside", {cells, count}, [](const fake::Call& call) {
      std::ranges::fill(call.buffer<int>(0).subspan(1, call.value<int>(1) - 2), -1);
    });
  }
};

inline const auto each_device = testing::Values<std::string>("fake", "opencl", "cuda");
inline std::string device_name(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

}  // namespace ceria::test
