#pragma once

#include "Gpu/cuda/nvcc.hpp"
#include "tests/cuda/support.hpp"
#include "tests/kernel_files/checks.hpp"

namespace ceria::test {

/// Has nvcc compile kernels/tables.cu to "ptx", "cubin" or "fatbin", and returns the file's name.
inline std::string compile_tables(const TemporaryFolder& folder, const std::string& kind,
                                  const std::string& architecture) {
  const std::string source =
      folder.write("t.cu", detail::load_source("kernels/tables.cu", {}).text);
  std::string made = folder / ("tables." + kind);
  const RunResult result = run_program(
      {detail::cuda::find_nvcc(), "-" + kind, "-arch=" + architecture, source, "-o", made});
  EXPECT_EQ(result.status, 0) << result;
  return made;
}

/// Runs the kernels of that file on the workers, or on a GPU after each way of compiling it.
class Tables : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!on_workers() && (detail::cuda_devices().empty() || !detail::has_cuda_compiler())) {
      GTEST_SKIP() << "no CUDA device, or no NVRTC";
    }
    if ((is_compiled() || way() == "nvcc") && detail::cuda::find_nvcc().empty()) {
      GTEST_SKIP() << "no nvcc";
    }
    if (is_own() && find_program("ceria-compiler").empty()) {
      GTEST_SKIP() << "the compiler is not built";
    }
    file_ = is_compiled() ? compile_tables(folder, way(), "native") : "kernels/tables.cu";
    start();
  }

  static std::string way() { return GetParam().substr(GetParam().find('_') + 1); }
  static bool on_workers() { return way() == "workers"; }
  static bool is_own() { return on_workers() || way() == "own"; }
  static bool is_compiled() { return way() == "ptx" || way().ends_with("bin"); }

  void start() {
    manager = std::make_unique<TaskManager>(Config{.cpu_workers = 3,
                                                   .devices = on_workers() ? "none" : "cuda:0",
                                                   .cache_dir = folder / "cache"});
  }

  Kernel kernel(const std::string& entry) {
    KernelOptions options;
    if (way() == "nvrtc" || way() == "nvcc") {
      options.options = {way() == "nvcc" ? "-DHOST" : "-lineinfo"};
    }
    return manager->register_task(file_, entry, options);
  }
  TaskBuilder<Kernel> task(const Kernel& code) {
    return manager->create_task(code).on(on_workers() ? Target::cpu : Target::device);
  }

  template <class T = int>
  Buffer<T> holding(const std::vector<T>& values) {
    Buffer<T> made = manager->allocate<T>(values.size());
    std::ranges::copy(values, made.write().begin());
    return made;
  }
  static std::vector<int> contents(const Buffer<int>& buffer) {
    const auto view = buffer.read();
    return {view.begin(), view.end()};
  }

  struct Line {
    int slope;
    int offset;
  };

  TemporaryFolder folder;
  std::unique_ptr<TaskManager> manager;

 private:
  std::string file_;
};

}  // namespace ceria::test
