#pragma once

#include "tests/kernel_files/checks.hpp"

#include <algorithm>
#include <numeric>

namespace ceria::test {

inline bool has_cuda() { return std::ranges::count(devices(), Api::cuda, &DeviceInfo::api) != 0; }

/// A manager, by default without devices, whose cache starts empty.
class Workers : public InFolder {
 protected:
  explicit Workers(const std::string& devices = "none") : manager(config(devices)) {}
  ~Workers() override { unsetenv("CERIA_COMPILER"); }

  [[nodiscard]] Config config(const std::string& devices = "none") const {
    return {.cpu_workers = 3, .devices = devices, .cache_dir = folder / "cache"};
  }

  template <class T>
  static std::vector<T> counting(std::size_t count) {
    std::vector<T> values(count);
    std::iota(values.begin(), values.end(), T{0});
    return values;
  }

  template <class T>
  static std::vector<T> contents(const Buffer<T>& buffer) {
    const auto view = buffer.read();
    return {view.begin(), view.end()};
  }

  /// What a kernel `k` leaves in a buffer of one element.
  static int answer_of(TaskManager& on, const Kernel& kernel, Target target = Target::any) {
    const Buffer<int> result = on.allocate<int>(1);
    on.create_task(kernel).on(target).spawn(out(result));
    return result.read()[0];
  }

  static constexpr const char* answering = "kernel void k(global int* r) { *r = 42; }";

  TaskManager manager;
};

}  // namespace ceria::test
