#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

/// Plain CUDA on the first device. What is returned keeps its device memory, and waits for its
/// work.
namespace bench::by_nvcc {

/// Runs a kernel of portable.cl `launches` times. With `fetches`, the result then goes to `out`.
using Run = std::function<void(int launches, bool fetches)>;
Run kernel(const std::string& name, std::span<const float> a, std::span<const float> b,
           std::span<const std::uint32_t> index, std::span<float> out, int n);

/// Copies `values` to the device, adds 1 to each, and copies them back.
std::function<void()> round_trip(std::span<float> values);

}  // namespace bench::by_nvcc
