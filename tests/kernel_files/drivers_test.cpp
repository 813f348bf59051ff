// Finding OpenCL's drivers, and what a task is told when none can run it.

#include "tests/kernel_files/checks.hpp"

#include <dlfcn.h>

#include <ceria/cuda.hpp>

namespace ceria::test {
namespace {

/// The loader reads its environment once, so each case is another process. There, PoCL stands in
/// for NVIDIA's driver, and the folder of ICD files starts empty.
class NvidiaOpenCl : public OnDevice {
 protected:
  void SetUp() override {
    if (dlopen("libpocl.so.2", RTLD_LAZY | RTLD_LOCAL) == nullptr ||
        find_program("ceria").empty()) {
      GTEST_SKIP() << "no PoCL, or the ceria tool is not built";
    }
    std::filesystem::create_directories("vendors");
  }

  RunResult run(const std::vector<std::string>& command, const std::string& chosen = "") {
    const char* others = std::getenv("LD_LIBRARY_PATH");
    const std::string libraries =
        (self.parent_path() / "stand-in").string() + ":" + (others != nullptr ? others : "");
    return run_program(command, {{{"OPENCL_VENDOR_PATH", folder / "vendors"},
                                  {"OCL_ICD_VENDORS", chosen},
                                  {"OCL_ICD_FILENAMES", ""},
                                  {"POCL_DEVICES", "pthread"},
                                  {"LD_LIBRARY_PATH", libraries}}});
  }

  std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
};

using FirstOpenClDevice = OnDevice;

TEST_F(FirstOpenClDevice, RunsAKernel) {
  TaskManager manager(config());
  EXPECT_EQ(answer_of(manager, manager.register_source(answering("42"), "answer")), 42);
}

TEST_F(NvidiaOpenCl, RunsKernelsWhereTheLoaderHasNoPlatform) {
  const RunResult result = run({self, "--gtest_filter=FirstOpenClDevice.*"});
  EXPECT_TRUE(mentions(result.out, {"[  PASSED  ] 1 test"})) << result;
}

using CpuDriver = NvidiaOpenCl;

TEST_F(CpuDriver, StartsOnlyWhenItIsNeededOnceItIsRemembered) {
  if (exists(std::filesystem::path("/dev/dri")) ||
      exists(std::filesystem::path("/dev/nvidiactl")) || find_program("twice").empty() ||
      find_program("ceria-compiler").empty()) {
    GTEST_SKIP() << "a GPU, or no example that runs on the workers";
  }
  const auto starts_driver = [&](const std::string& where, const std::string& pocl_devices) {
    const RunResult result =
        run_program({"twice", "--on", where}, {{{"CERIA_CACHE_DIR", folder / "cache"},
                                                {"POCL_DEVICES", pocl_devices},
                                                {"LD_DEBUG", "files"}}});
    EXPECT_EQ(result.status, 0) << result.out;
    EXPECT_EQ(bool(mentions(result.out + result.err, {"opencl:0"})), where == "device");
    return bool(mentions(result.err, {"libpocl"}));
  };
  EXPECT_TRUE(starts_driver("any", "pthread"));
  EXPECT_FALSE(starts_driver("any", "pthread"));
  EXPECT_TRUE(starts_driver("device", "pthread"));
  EXPECT_TRUE(starts_driver("any", "basic"));
}

TEST_F(NvidiaOpenCl, IsListedOnceWithOrWithoutAnIcdFile) {
  const RunResult without = run({"ceria", "devices"});
  EXPECT_TRUE(mentions(without.out, {"opencl:0"})) << without;
  EXPECT_FALSE(mentions(without.out, {"opencl:1"})) << without;
  folder.write("vendors/nvidia.icd", "libnvidia-opencl.so.1\n");
  const RunResult with = run({"ceria", "devices"});
  EXPECT_TRUE(mentions(with.out, {"opencl:0"})) << with;
  EXPECT_FALSE(mentions(with.out, {"opencl:1"})) << with;
}

TEST_F(NvidiaOpenCl, IsLeftOutIfTheUserHasChosenTheDrivers) {
  const RunResult result = run({"ceria", "devices"}, folder / "vendors");
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_FALSE(mentions(result.out, {"opencl:0"}));
  EXPECT_TRUE(mentions(result.err, {"NVIDIA's OpenCL driver is left out, as OCL_ICD_VENDORS"}));
}

using CannotRun = OnDevice;

TEST_F(CannotRun, NamesTheSettingThatLeavesOutTheDevices) {
  TaskManager none({.cpu_workers = 1, .devices = "none"});
  const Kernel answer = none.register_source(answering("1"), "answer");
  EXPECT_TRUE(fails_with(ErrorCode::unsupported,
                         {R"(Config::devices is "none")", R"("auto" or "opencl")", "Kernel::add"},
                         [&] { answer_of(none, answer); }));
  TaskManager opencl(config());
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {R"(is "opencl:0")", R"("auto" or "cuda")"},
                         [&] { opencl.spawn(cuda_call([](CudaContext&) {})); }));
}

TEST_F(CannotRun, SaysWhichRequestToChange) {
  TaskManager manager(config());
  const Kernel answer = manager.register_source(answering("1"), "answer");
  const Buffer<int> result = manager.allocate<int>(1);
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"leave out on() to run it on a device"},
                         [&] { manager.create_task(answer).on(Target::cpu).spawn(out(result)); }));
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"leave out on() to run it on the CPU"},
                         [&] { manager.create_task([] {}).on(Target::device).spawn(); }));
  EXPECT_TRUE(fails_with(ErrorCode::limit_exceeded, {"use a smaller group_size"}, [&] {
    manager.create_task(answer).group_size(1 << 20).iterate(1 << 20, out(result));
  }));
}

}  // namespace
}  // namespace ceria::test
