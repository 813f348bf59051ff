#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

int main(int argc, char** argv) {
  // Two OpenCL devices where PoCL is the driver, and caches beside the program, not in $HOME.
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  setenv("POCL_DEVICES", "pthread pthread", 0);
  setenv("XDG_CACHE_HOME", (folder / "test-cache").c_str(), 1);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
