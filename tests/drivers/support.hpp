#pragma once

#include "tests/kernel_files/checks.hpp"
#include "tests/support/fake_device.hpp"

namespace ceria::test {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;

/// A fake device with the kernel `bump`, which adds 1 to the first element of its buffer.
inline fake::Device bumping_device(const fake::Options& options) {
  fake::Device device(options);
  device.add_kernel("bump", {fake::buffer<char>()},
                    [](const fake::Call& call) { ++call.buffer<char>(0)[0]; });
  return device;
}

inline Kernel register_bump(TaskManager& manager) {
  return manager.register_source("// bump", "bump", {.api = Api::opencl});
}

}  // namespace ceria::test
