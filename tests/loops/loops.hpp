#pragma once

#include "tests/kernel_files/checks.hpp"
#include "tests/runtime/support.hpp"
#include "tests/support/stand_in.hpp"

#include <algorithm>
#include <map>

namespace ceria::test {

/// Runs the kernels of loops.cl on the workers, or on the first device of an API.
class OnEach : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!is_there(GetParam())) {
      GTEST_SKIP() << "no such device";
    }
    start({});
  }

  static bool is_there(const std::string& name) {
    const Api api = name == "cuda" ? Api::cuda : Api::opencl;
    return name == "none" || std::ranges::count(devices(), api, &DeviceInfo::api) != 0;
  }
  [[nodiscard]] static bool on_device() { return GetParam() != "none"; }

  void start(Config config) {
    kernels_.clear();
    config.cpu_workers = 3;
    config.devices = on_device() ? GetParam() + ":0" : "none";
    owner = std::make_unique<TaskManager>(config);
    stand_in_for_gpus(*owner);
  }

  TaskManager& manager() { return *owner; }

  TaskBuilder<Kernel> task(const std::string& entry, const char* file = "loops.cl") {
    Kernel& kernel = kernels_[entry];
    kernel = kernel ? kernel : owner->register_task(file, entry);
    return owner->create_task(kernel).on(on_device() ? Target::device : Target::cpu);
  }

  /// A buffer of one element, which a kernel has written.
  Buffer<int> cell(int value) {
    Buffer<int> made = owner->allocate<int>(1);
    task("set").spawn(discard(made), value);
    return made;
  }

  template <class T>
  Buffer<T> holding(T value) {
    Buffer<T> made = owner->allocate<T>(1);
    made.write()[0] = value;
    return made;
  }

  template <class T>
  static std::vector<T> contents(const Buffer<T>& buffer) {
    const auto view = buffer.read();
    return {view.begin(), view.end()};
  }

  /// `count` times `value`, and then zeros.
  static std::vector<int> first(std::size_t count, int value, std::size_t size) {
    std::vector<int> values(size);
    std::fill_n(values.begin(), count, value);
    return values;
  }

  std::unique_ptr<TaskManager> owner;

 private:
  std::map<std::string, Kernel> kernels_;
};

inline const auto each_processor = testing::Values("none", "opencl", "cuda");
inline const auto own_name = [](const auto& instance) { return instance.param; };

}  // namespace ceria::test
