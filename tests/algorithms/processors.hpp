#pragma once

#include "tests/kernel_files/checks.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <random>
#include <span>
#include <vector>

namespace ceria::test {

/// The first device of an API that runs `.cl` files; empty if there is none.
inline std::string first_device(Api api) {
  for (const DeviceInfo& device : devices()) {
    if (device.api == api && (HAS_COMPILER || api != Api::cuda)) {
      return device.id;
    }
  }
  return {};
}

/// Every step runs on the processor that the parameter names.
class OnProcessor : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const std::string device = GetParam() == "workers"
                                   ? "none"
                                   : first_device(GetParam() == "cuda" ? Api::cuda : Api::opencl);
    if (device.empty()) {
      GTEST_SKIP() << "no " << GetParam() << " device";
    }
    machine.emplace(Config{.cpu_workers = 3, .devices = device});
    target = device == "none" ? Target::any : Target::device;
  }

  std::optional<TaskManager> machine;
  Target target = Target::any;
};

#define CERIA_ON_EACH_PROCESSOR(Suite)                                            \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("workers", "opencl", "cuda"), \
                           [](const auto& instance) { return instance.param; })

/// 0, and each of the edges with its two neighbours.
inline std::vector<std::size_t> lengths_around(std::initializer_list<std::size_t> edges) {
  std::vector<std::size_t> lengths{0};
  for (const std::size_t edge : edges) {
    lengths.insert(lengths.end(), {edge - 1, edge, edge + 1});
  }
  return lengths;
}

template <std::size_t Size>
using Bytes = std::array<std::uint8_t, Size>;

template <class T>
std::vector<T> random_bits(std::size_t count, std::uint64_t seed = 0) {
  std::mt19937_64 generator(count + seed);
  std::vector<std::uint64_t> words(count * sizeof(T) / 8 + 1);
  std::generate(words.begin(), words.end(), generator);
  std::vector<T> values(count);
  std::copy_n(reinterpret_cast<const std::byte*>(words.data()), count * sizeof(T),
              reinterpret_cast<std::byte*>(values.data()));
  return values;
}

template <class T>
void assign(const Buffer<T>& buffer, const std::vector<T>& values) {
  std::ranges::copy(values, buffer.write().begin());
}

template <class T>
Buffer<T> holding(TaskManager& manager, const std::vector<T>& values) {
  Buffer<T> buffer = manager.allocate<T>(values.size(), Usage::scratch);
  assign(buffer, values);
  return buffer;
}

template <class T>
std::vector<T> elements_of(const Buffer<T>& buffer) {
  const auto view = buffer.read();
  return {view.begin(), view.end()};
}

/// Compares bits, so that it tells -0 from +0, and one NaN from another.
template <class T>
testing::AssertionResult holds(const Buffer<T>& buffer, const std::vector<T>& expected) {
  const auto view = buffer.read();
  if (view.size() != expected.size()) {
    return testing::AssertionFailure() << view.size() << " elements, not " << expected.size();
  }
  const auto found = std::as_bytes(std::span(view.data(), view.size()));
  const auto wanted = std::as_bytes(std::span(expected));
  if (found.empty() || std::memcmp(found.data(), wanted.data(), found.size()) == 0) {
    return testing::AssertionSuccess();
  }
  const auto at = (std::ranges::mismatch(found, wanted).in1 - found.begin()) / sizeof(T);
  return testing::AssertionFailure()
         << "element " << at << " of " << view.size() << " is " << testing::PrintToString(view[at])
         << ", not " << testing::PrintToString(expected[at]);
}

}  // namespace ceria::test
