#include "examples/common/png.hpp"
#include "tests/examples/example.hpp"

#include <algorithm>
#include <map>
#include <sstream>

namespace ceria::test {
namespace {

/// Runs one example on a small problem of prime size. The examples check their own results.
class EachExample : public Example, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    examples::Image image{.width = 8, .height = 5, .bytes = std::vector<std::uint8_t>(40)};
    image.bytes[11] = 200;
    examples::OutputFile file(folder / "in.png");
    examples::write_png(file, image);
  }

  [[nodiscard]] Words command() const {
    const std::map<std::string, Words> arguments{
        {"twice", {"--length", "1009"}},
        {"multiply", {"--length", "2003"}},
        {"word_count", {folder.write("in.txt", std::string(2500, 'a') + " b\n")}},
        {"fft", {"in.png"}},
        {"mandelbrot", {"--width", "31", "--height", "17", "--iterations", "30"}},
        {"heat", {"--width", "19", "--height", "7", "--steps", "5"}},
        {"conjugate_gradients", {"--side", "3", "--every", "2"}},
        {"implicit_heat", {"--cells", "3"}},
        {"particles", {"--particles", "37", "--steps", "2"}},
        {"nbody", {"--bodies", "67", "--steps", "1"}}};
    return Words{GetParam()} + arguments.at(GetParam());
  }

  /// Whether it runs on the workers without a kernel file.
  [[nodiscard]] static bool has_cpu_code() { return GetParam() == "word_count"; }

  [[nodiscard]] static bool has_doubles() {
    return GetParam() == "conjugate_gradients" || GetParam() == "implicit_heat" ||
           GetParam() == "particles";
  }

  /// Checks a run on the first device of an API, and that a second one compiles nothing.
  void run_twice_on(Api api) const {
    const std::vector<DeviceInfo> all = devices();
    const auto device = std::ranges::find(all, api, &DeviceInfo::api);
    if (device == all.end()) {
      GTEST_SKIP() << "no such device";
    }
    const Words words = command() + Words{"--devices", device->id, "--on", "device"};
    if (has_doubles() && !device->doubles) {
      expect_failure(words, 1, "needs cl_khr_fp64 (double precision), which " + device->id);
      NEEDS_COMPILER();
      expect_success(command() + Words{"--devices", device->id});
      return;
    }
    const RunOptions options{.environment = {{"CERIA_CACHE_DIR", folder / "cache"}},
                             .folder = folder.path()};
    for (const bool cached : {false, true}) {
      const RunResult result = run_program(words, options);
      EXPECT_EQ(result.status, 0) << result;
      EXPECT_PRED2(contains, result.err, device->id + ' ' + device->name);
      EXPECT_PRED2(contains, result.err, "kernels: ");
      EXPECT_EQ(contains(result.err, "kernels: 0 compiled"), cached) << result;
    }
  }
};

TEST_P(EachExample, RunsOnTheCpuAlone) {
  NEEDS_COMPILER_IF(!has_cpu_code());
  const RunResult result = run(command() + cpu_alone + Words{"--cpu", "1"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_PRED2(contains, result.err, "ran on: CPU");
  EXPECT_FALSE(contains(result.err, "opencl")) << result;
}

TEST_P(EachExample, SaysSoIfItHasNeitherCompilerNorDevice) {
  const RunResult result = run_program(
      command() + cpu_alone,
      {.environment = {{"CERIA_COMPILER", "none"}, {"CERIA_CACHE_DIR", folder / "cache"}},
       .folder = folder.path()});
  EXPECT_EQ(result.status, has_cpu_code() ? 0 : 1) << result;
  EXPECT_PRED2(contains, result.err,
               has_cpu_code() ? "ran on: CPU" : "no device is in use; not on the workers: ");
}

TEST_P(EachExample, RunsOnOpenClAndCompilesOnce) { run_twice_on(Api::opencl); }

TEST_P(EachExample, RunsOnCudaAndCompilesOnce) {
  NEEDS_COMPILER();
  run_twice_on(Api::cuda);
}

TEST_P(EachExample, HasNoRaceOrBadAccessUnderOclgrind) {
  if (find_program("oclgrind").empty()) {
    GTEST_SKIP() << "oclgrind is not installed";
  }
  Words words = command() + Words{"--devices", "opencl:0", "--on", "device"};
  words[0] = find_program(GetParam());
  const RunResult result = run(Words{"oclgrind", "--data-races", "--log", "oclgrind.log"} + words);
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_PRED2(contains, result.err, "opencl:0 Oclgrind");
  EXPECT_EQ(read_file(folder / "oclgrind.log"), "");
}

TEST_P(EachExample, ExplainsABadCommandLine) {
  expect_failure(command() + Words{"--nonsense"}, 2, "--nonsense");
  expect_failure(command() + Words{"--cpu", "-1"}, 2, "--cpu");
  expect_failure(command() + Words{"--devices", "opencl:99"}, 1, "opencl:99");
  EXPECT_PRED2(contains, run({GetParam(), "--help"}).out, "--devices");
}

INSTANTIATE_TEST_SUITE_P(Examples, EachExample,
                         testing::Values("twice", "multiply", "word_count", "fft", "mandelbrot",
                                         "heat", "nbody", "conjugate_gradients", "implicit_heat",
                                         "particles"),
                         parameter_name);

TEST_F(Example, NumbersAreDecimalAndWithinTheirBounds) {
  NEEDS_COMPILER();
  EXPECT_EQ(run(Words{"twice", "--length", "010"} + cpu_alone).out, "doubled 10 elements\n");
  for (const char* bad : {"-1", "1.5", "12x", "99999999999999999999"}) {
    expect_failure({"twice", "--length", bad}, 2, "--length: expected a whole number");
  }
  expect_failure({"heat", "--width", "2"}, 2, "from 3 to");
  expect_failure({"nbody", "--dt", "nan"}, 2, "--dt");
  expect_failure({"twice", "--length", "18446744073709551615"}, 1, "memory");
}

TEST_F(Example, AFullStandardOutputIsAFailure) {
  NEEDS_COMPILER();
  const RunResult result = shell("\"$0\" --devices none --length 1 >/dev/full", "twice");
  EXPECT_EQ(result.status, 1);
  EXPECT_PRED2(contains, result.err, "standard output");
}

TEST_P(Placed, ArraysMayBeEmptyOrLong) {
  NEEDS_COMPILER_IF(GetParam() == "cpu");
  for (const char* program : {"twice", "multiply"}) {
    expect_success(Words{program, "--length", "0"} + placement());
    expect_success(Words{program, "--length", "1000003"} + placement());
  }
}

TEST_P(Placed, HeatGivesTheSameDigitsHoweverItsStepsAreGrouped) {
  NEEDS_COMPILER();
  const Words heat{"heat", "--width", "263", "--height", "131", "--steps", "41"};
  const RunResult whole = run(heat + cpu_alone);
  EXPECT_PRED2(contains, whole.out, "stopped after 41 steps");
  EXPECT_EQ(run(heat + Words{"--every", "7"} + placement()).out, whole.out);
}

TEST_P(Placed, HeatStopsOnceItHasConverged) {
  NEEDS_COMPILER_IF(GetParam() == "cpu");
  // The only inner cell of this plate starts at 0.5 - 0.3 + 0.2, and each step leaves a fifth.
  const RunResult result =
      run(Words{"heat", "--width", "3", "--height", "3", "--every", "1", "--tolerance", "0.01"} +
          placement());
  EXPECT_PRED2(contains, result.out, "converged after 4 steps: last change 0.00256");
}

TEST_P(Placed, BodiesFallTogether) {
  NEEDS_COMPILER_IF(GetParam() == "cpu");
  const RunResult result =
      run(Words{"nbody", "--bodies", "211", "--steps", "50", "--dt", "0.005"} + placement());
  ASSERT_EQ(result.status, 0) << result;
  std::string word;
  double before = 0;
  double after = 0;
  std::istringstream(result.out) >> word >> word >> before >> word >> after;
  EXPECT_GT(after, 1.2 * before) << result;
}

INSTANTIATE_TEST_SUITE_P(Examples, Placed, testing::Values("cpu", "opencl", "shared"),
                         parameter_name);

TEST_F(Example, AProblemLargerThanTheDeviceRunsInPieces) {
  NEEDS_COMPILER();
  if (std::ranges::count(devices(), Api::opencl, &DeviceInfo::api) == 0) {
    GTEST_SKIP() << "no OpenCL device";
  }
  // Neither side is a multiple of a group, and only one is transformed directly.
  examples::Image image{.width = 211, .height = 64, .bytes = std::vector<std::uint8_t>(211 * 64)};
  image.bytes[5000] = 200;
  examples::OutputFile file(folder / "in.png");
  examples::write_png(file, image);

  // Each has a task of more than 192 KiB, and checks its own result.
  for (const Words& command : std::vector<Words>{
           {"twice", "--length", "100003"},
           {"multiply", "--length", "100003"},
           {"mandelbrot", "--width", "503", "--height", "131", "--iterations", "20"},
           {"heat", "--width", "263", "--height", "131", "--steps", "5", "--every", "3"},
           {"nbody", "--bodies", "4201", "--steps", "1"},
           {"fft", "in.png"}}) {
    const RunResult result =
        run_program(command + Words{"--devices", "opencl:0", "--on", "device"},
                    {.environment = {{"CERIA_DEVICE_MEMORY", "192K"}}, .folder = folder.path()});
    EXPECT_EQ(result.status, 0) << command[0] << '\n' << result;
  }
}

TEST_F(Example, NbodyFailsWhenEnergyIsNotConserved) {
  NEEDS_COMPILER();
  expect_failure(Words{"nbody", "--bodies", "50", "--dt", "1"} + cpu_alone, 1, "not conserved");
}

}  // namespace
}  // namespace ceria::test
