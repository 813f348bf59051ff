#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

int main(int argc, char** argv) {
  // A death test starts argv[0] again, and does not search the PATH for it.
  std::string program = std::filesystem::read_symlink("/proc/self/exe");
  argv[0] = program.data();
  // Of the ICD files only PoCL's, with two devices, and caches beside the program, not in $HOME.
  const auto folder = std::filesystem::path(program).parent_path().parent_path();
  setenv("OPENCL_VENDOR_PATH", (folder / "bin/vendors").c_str(), 0);
  setenv("POCL_DEVICES", "pthread pthread", 0);
  setenv("XDG_CACHE_HOME", (folder / "test-cache").c_str(), 1);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
