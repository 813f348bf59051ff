#pragma once

#include "tests/support/run_program.hpp"

#include <ceria/ceria.hpp>

#include <gtest/gtest.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace ceria::test {

inline testing::AssertionResult mentions(std::string_view text,
                                         std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (text.find(part) == std::string_view::npos) {
      return testing::AssertionFailure() << "no \"" << part << "\" in: " << text;
    }
  }
  return testing::AssertionSuccess();
}

template <class Action>
testing::AssertionResult fails_with(ErrorCode code, std::initializer_list<std::string_view> parts,
                                    Action action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code() != code) {
      return testing::AssertionFailure() << to_string(error.code()) << ": " << error.what();
    }
    return mentions(error.what(), parts);
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

/// Works in a new folder, and puts back the working folder and `CERIA_KERNEL_PATH`.
class InFolder : public testing::Test {
 protected:
  InFolder() { std::filesystem::current_path(folder.path()); }
  ~InFolder() override {
    std::filesystem::current_path(previous_);
    unsetenv("CERIA_KERNEL_PATH");
  }

  TemporaryFolder folder;

 private:
  std::filesystem::path previous_ = std::filesystem::current_path();
};

/// The same, for tests that need an OpenCL device. Their kernels go to its driver, unless the
/// environment names a compiler for the workers.
class OnDevice : public InFolder {
 protected:
  void SetUp() override {
    setenv("CERIA_COMPILER", "none", 0);
    const std::vector<DeviceInfo> all = devices();
    if (all.empty() || all[0].api != Api::opencl) {
      GTEST_SKIP() << "no OpenCL device";
    }
  }

  /// With a cache that starts empty in each test.
  [[nodiscard]] Config config() const {
    return {.cpu_workers = 1, .devices = "opencl:0", .cache_dir = folder / "cache"};
  }

  /// A kernel `answer` that stores `expression`.
  static std::string answering(const std::string& expression) {
    return "kernel void answer(global int* result) { *result = " + expression + "; }\n";
  }

  static int answer_of(TaskManager& manager, const Kernel& kernel) {
    const Buffer<int> result = manager.allocate<int>(1);
    manager.spawn(kernel, out(result));
    return result.read()[0];
  }
};

}  // namespace ceria::test
