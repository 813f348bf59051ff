#pragma once

#include "tests/examples/needs_compiler.hpp"
#include "tests/support/run_program.hpp"

#include <gtest/gtest.h>
#include <ceria/ceria.hpp>

#include <string>
#include <vector>

namespace ceria::test {

using Words = std::vector<std::string>;

inline Words operator+(Words front, const Words& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

/// Runs the examples in a folder of their own.
class Example : public testing::Test {
 protected:
  [[nodiscard]] RunResult run(const Words& command, const std::string& input = "") const {
    return run_program(command,
                       {.environment = {{"LC_ALL", "C"}}, .input = input, .folder = folder.path()});
  }

  /// Runs a shell command in which "$0" is `program`.
  [[nodiscard]] RunResult shell(const std::string& line, const std::string& program) const {
    return run({"sh", "-c", line, find_program(program)});
  }

  void expect_success(const Words& command) const {
    const RunResult result = run(command);
    EXPECT_EQ(result.status, 0) << testing::PrintToString(command) << '\n' << result;
  }

  void expect_failure(const Words& command, int status, const std::string& cause) const {
    const RunResult result = run(command);
    EXPECT_EQ(result.status, status) << testing::PrintToString(command) << '\n' << result;
    EXPECT_PRED2(contains, result.err, command[0] + ": ");
    EXPECT_PRED2(contains, result.err, cause);
  }

  const Words cpu_alone{"--devices", "none"};
  const TemporaryFolder folder;
};

/// The same for each placement: "cpu" has no device, "opencl" runs kernels on one device alone, and
/// "shared" leaves the choice among the CPU and all OpenCL devices to Ceria.
class Placed : public Example, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    const std::vector<DeviceInfo> all = GetParam() == "cpu" ? std::vector<DeviceInfo>{} : devices();
    if (GetParam() != "cpu" && (all.empty() || all.front().api != Api::opencl)) {
      GTEST_SKIP() << "no OpenCL device";
    }
  }

  [[nodiscard]] static bool lacks_doubles() {
    return GetParam() == "opencl" && !devices().front().doubles;
  }

  [[nodiscard]] Words placement() const {
    if (GetParam() == "opencl") {
      return {"--devices", "opencl:0", "--on", "device"};
    }
    return GetParam() == "cpu" ? cpu_alone : Words{"--devices", "opencl", "--cpu", "3"};
  }
};

inline std::string parameter_name(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

}  // namespace ceria::test
