#pragma once

#include "Gpu/cuda/compiler.hpp"
#include "Gpu/cuda/cuda_devices.hpp"

#include <gtest/gtest.h>

#include <ceria/ceria.hpp>
#include <numeric>
#include <string>
#include <vector>

namespace ceria::test {

/// For tests that need a CUDA device and NVRTC.
class CudaGpu : public testing::Test {
 protected:
  void SetUp() override {
    static const bool present = open_card();
    if (!present) {
      GTEST_SKIP() << "no CUDA device, or no NVRTC";
    }
  }

  static Config on_cuda() { return {.cpu_workers = 2, .devices = "cuda:0"}; }

 private:
  /// An open device keeps the context alive, which spares every test making it.
  static bool open_card() {
    static const auto cards = detail::cuda_devices();
    if (cards.empty() || !detail::has_cuda_compiler()) {
      return false;
    }
    cards.front()->open(1);
    return true;
  }
};

/// `first`, `first + 1` and so on.
inline std::vector<int> counting(std::size_t count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Succeeds if `body` throws an `Error` of this code whose message holds `part`.
template <class Body>
testing::AssertionResult throws(ErrorCode code, const std::string& part, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    const bool right =
        error.code() == code && std::string(error.what()).find(part) != std::string::npos;
    return testing::AssertionResult(right) << to_string(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace ceria::test
