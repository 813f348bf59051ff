// What `ceria devices` says of drivers. The loader reads its environment once, so each case is
// another process.

#include "tests/kernel_files/checks.hpp"

#include <dlfcn.h>

#include <csignal>

namespace ceria::test {
namespace {

class Listing : public InFolder {
 protected:
  using Environment = std::map<std::string, std::string>;

  void SetUp() override {
    if (find_program("ceria").empty()) {
      GTEST_SKIP() << "the ceria tool is not built";
    }
    std::filesystem::create_directories("vendors");
  }

  void install(const std::string& name, const std::string& library) {
    folder.write("vendors/" + name + ".icd", library + "\n");
  }

  RunResult run(Environment environment = {},
                const std::vector<std::string>& command = {"ceria", "devices"}) {
    environment.insert({{"OCL_ICD_VENDORS", folder / "vendors"},
                        {"OPENCL_VENDOR_PATH", folder / "vendors"},
                        {"CUDA_VISIBLE_DEVICES", ""},
                        {"MADE_UP_PLATFORM", "Made up"}});
    RunResult result = run_program(command, {environment});
    EXPECT_EQ(result.status, 0) << result;
    return result;
  }

  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
  const std::filesystem::path made_up = self.parent_path() / "made-up/libintelocl.so";
};

TEST_F(Listing, LeavesOutUnusableDevicesAndSaysWhy) {
  install("mixed", made_up);
  const RunResult result = run({{"MADE_UP_DEVICES", "ouan"}});
  EXPECT_TRUE(mentions(result.out, {"opencl:0  device a"}));
  EXPECT_FALSE(mentions(result.out, {"opencl:1"})) << result;
  EXPECT_TRUE(mentions(
      result.err,
      {"mixed.icd: device o of Made up is left out: it has OpenCL 1.1, and Ceria needs 1.2",
       "device u of Made up is left out: its driver says that it is not available",
       "device n of Made up is left out: its driver has no compiler"}));
}

TEST_F(Listing, ReadsEitherKindOfAddressAndWhoseMemoryItIs) {
  install("cards", made_up);
  const RunResult amd = run({{"MADE_UP_DEVICES", "a"}});
  EXPECT_TRUE(mentions(amd.out, {"pci       c1:00.0\n"}));
  EXPECT_FALSE(mentions(amd.out + amd.err, {"of the host's"}) || mentions(amd.err, {"cards.icd"}))
      << amd;
  EXPECT_TRUE(
      mentions(run({{"MADE_UP_DEVICES", "i"}}).out, {"pci       0001:00:02.3\n", "of the host's"}));
}

TEST_F(Listing, ExplainsEachDriverThatDoesNotLoad) {
  install("gone", "libgone.so.1");
  install("blank", "");
  install("other", "libm.so.6");
  install("newer", made_up.parent_path() / "libnewer_tbb_driver.so");
  const RunResult result = run();
  EXPECT_EQ(result.out, "no devices\n");
  EXPECT_TRUE(mentions(result.err, {"gone.icd: the driver does not load (libgone.so.1: ",
                                    "blank.icd cannot be read, or names no library",
                                    "other.icd: libm.so.6 has no platform", "newer.icd: ",
                                    "It needs a newer oneTBB than /", "LD_LIBRARY_PATH"}));
  EXPECT_FALSE(mentions(result.err, {"No driver is installed"}));
}

TEST_F(Listing, SaysWhatAPlatformWithoutDevicesNeeds) {
  install("idle", made_up);
  EXPECT_TRUE(mentions(run().err, {"idle.icd: Made up has no device"}));
  EXPECT_TRUE(mentions(run({{"MADE_UP_PLATFORM", "rusticl"}, {"RUSTICL_ENABLE", ""}}).err,
                       {"Set RUSTICL_ENABLE"}));
  EXPECT_TRUE(mentions(run({{"MADE_UP_PLATFORM", "NVIDIA CUDA"}}).err,
                       {"NVIDIA CUDA has no device. Check that nvidia-smi"}));
}

TEST_F(Listing, NamesTheFolderThatPoclCannotWrite) {
  if (dlopen("libpocl.so.2", RTLD_LAZY | RTLD_LOCAL) == nullptr) {
    GTEST_SKIP() << "no PoCL";
  }
  install("pocl", "libpocl.so.2");
  // Not even root can make a folder in a file.
  const std::string home = folder.write("home", "");
  const RunResult result = run(
      {{"HOME", home}},
      {"env", "-u", "XDG_CACHE_HOME", "-u", "POCL_CACHE_DIR", find_program("ceria"), "devices"});
  EXPECT_EQ(result.out, "no devices\n");
  EXPECT_TRUE(
      mentions(result.err, {"cannot write its cache in " + home + "/.cache/pocl (Not a directory)",
                            "Set POCL_CACHE_DIR"}));
  EXPECT_TRUE(
      mentions(run({{"HOME", home}, {"POCL_CACHE_DIR", folder / "cache"}}).out, {"opencl:0"}));
}

TEST_F(Listing, NamesWhatTheChoiceOfDriversLeavesOut) {
  install("chosen", made_up);
  install("passed", "libm.so.6");
  for (const std::string& choice : {std::string("chosen.icd"), made_up.string()}) {
    const RunResult result = run({{"OCL_ICD_VENDORS", choice}, {"MADE_UP_DEVICES", "a"}});
    EXPECT_TRUE(mentions(result.out, {"opencl:0"}));
    EXPECT_TRUE(mentions(result.err, {"passed.icd is left out, as OCL_ICD_VENDORS is " + choice}));
    EXPECT_FALSE(mentions(result.err, {"chosen.icd is left out"}));
  }
}

TEST_F(Listing, SaysThatACudaDriverIsTooOld) {
  std::filesystem::create_symlink(made_up, "libcuda.so.1");
  const char* others = std::getenv("LD_LIBRARY_PATH");
  const std::string libraries = folder.path().string() + ":" + (others != nullptr ? others : "");
  EXPECT_TRUE(
      mentions(run({{"LD_LIBRARY_PATH", libraries}}).err, {"Install a newer NVIDIA driver"}));
}

TEST_F(Listing, HandlersThatADriverSetsForAContextAreTakenOut) {
  if (std::getenv("MADE_UP_DEVICES") == nullptr) {
    install("intel", made_up);
    const RunResult result =
        run({{"MADE_UP_DEVICES", "a"}}, {self, "--gtest_filter=Listing.Handlers*"});
    EXPECT_TRUE(mentions(result.out, {"[  PASSED  ] 1 test"})) << result;
    return;
  }
  std::signal(SIGUSR2, SIG_IGN);
  TaskManager manager({.devices = "opencl:0"});
  EXPECT_TRUE(fails_with(ErrorCode::device_error, {"create a context"},
                         [&] { static_cast<void>(manager.device_memory(manager.devices()[0])); }));
  EXPECT_EQ(std::signal(SIGUSR2, SIG_DFL), SIG_IGN);
}

}  // namespace
}  // namespace ceria::test
