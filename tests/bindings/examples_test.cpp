#include <gtest/gtest.h>

#include <string>

#include "tests/examples/needs_compiler.hpp"
#include "tests/support/run_program.hpp"

namespace ceria::test {
namespace {

class Saxpy : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (find_program(GetParam()).empty()) {
      GTEST_SKIP() << "built without a Fortran compiler";
    }
  }
};

TEST_P(Saxpy, GivesTheSameWithAndWithoutDevices) {
  NEEDS_COMPILER();
  for (const std::string devices : {"none", "opencl"}) {
    const RunResult result = run_program({GetParam(), "--cpu", "2", "--devices", devices});
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_TRUE(result.out.ends_with(" = 49950\n")) << result;
    EXPECT_EQ(result.err.ends_with(" and 0 on devices\n"), devices == "none") << result;
  }
}

TEST_P(Saxpy, RefusesBadOptions) {
  for (const std::string count : {"0", "-1", "2x", ""}) {
    const RunResult result = run_program({GetParam(), "--cpu", count});
    EXPECT_EQ(result.status, 1) << result;
    EXPECT_NE(result.err.find("--cpu N"), std::string::npos) << result;
  }
  const RunResult result = run_program({GetParam(), "--devices", "abacus"});
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_NE(result.err.find("abacus"), std::string::npos) << result;
}

INSTANTIATE_TEST_SUITE_P(Bindings, Saxpy, testing::Values("saxpy_c", "saxpy_fortran"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace ceria::test
