// Problems that are too large. A limit sets the memory, never the real one.

#include "examples/common/memory.hpp"
#include "examples/common/png.hpp"
#include "tests/examples/example.hpp"

namespace ceria::test {
namespace {

class LittleMemory : public Example {
 protected:
  void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "a sanitizer cannot start under a limit on memory";
#endif
  }

  /// Runs an example with 512 MiB. `feed` is a command whose output is piped to it.
  [[nodiscard]] RunResult run_limited(const std::string& program, const std::string& arguments,
                                      const std::string& feed = "true") const {
    return shell("ulimit " + limit + " 524288; export OPENBLAS_NUM_THREADS=1 MALLOC_ARENA_MAX=1; " +
                     feed + " | \"$0\" --devices none --cpu 2 " + arguments,
                 program);
  }

  void expect_refusal(const std::string& program, const std::string& arguments,
                      const std::string& need, const std::string& feed = "true") const {
    const RunResult result = run_limited(program, arguments, feed);
    EXPECT_EQ(result.status, 1) << program << ' ' << arguments << '\n' << result;
    EXPECT_PRED2(contains, result.err, need + " of memory, but ");
    EXPECT_PRED2(contains, result.err, "MiB is available under ulimit " + limit);
  }

  void write_sparse(const std::string& name, std::uintmax_t mebibytes) const {
    std::filesystem::resize_file(folder.write(name, ""), mebibytes << 20U);
  }

  std::string limit = "-v";
};

TEST_F(LittleMemory, EachSizeOptionIsRefusedWithBothSizes) {
  expect_refusal("twice", "--length 1073741824", "needs 4.00 GiB");
  expect_refusal("multiply", "--length 67108864", "needs 768.00 MiB");
  expect_refusal("nbody", "--bodies 67108864", "needs 3.00 GiB");
  expect_refusal("mandelbrot", "--width 32768 --height 32768", "needs 7.00 GiB");
  expect_refusal("heat", "--width 32768 --height 32768", "needs 8.00 GiB");
  expect_refusal("heat", "--width 8192 --height 4096 --snapshots out", "needs 544.00 MiB");
  expect_refusal("conjugate_gradients", "--side 600", "--side 600 needs 28.97 GiB");
}

TEST_F(LittleMemory, WhatFitsRunsUnderEitherLimit) {
  NEEDS_COMPILER();
  for (const char* kind : {"-v", "-d"}) {
    limit = kind;
    EXPECT_EQ(run_limited("twice", "--length 5000000").out, "doubled 5000000 elements\n");
    expect_refusal("twice", "--length 134217728", "needs 512.00 MiB");
  }
}

TEST_F(LittleMemory, HugeAndEndlessInputsAreRefused) {
  write_sparse("huge", 4096);
  expect_refusal("conjugate_gradients", "huge", "reading huge needs 4.00 GiB");
  expect_refusal("conjugate_gradients", "/dev/zero", "/dev/zero needs an endless amount");
  expect_refusal("conjugate_gradients", "--side 2 --rhs /dev/urandom", "an endless amount");
  expect_refusal("conjugate_gradients", "/dev/stdin", "MiB", "cat /dev/zero");
}

TEST_F(LittleMemory, APictureIsRefusedBeforeItIsUnpacked) {
  examples::OutputFile file(folder / "black.png");
  examples::write_png(
      file, {.width = 4096, .height = 4096, .bytes = std::vector<std::uint8_t>(1U << 24U)});
  expect_refusal("fft", "black.png", "4096 by 4096 pixels, needs 656.00 MiB");
}

TEST_F(LittleMemory, AFilterCountsItsScratchMemory) {
  // Each row is padded to 8192 values, which makes 192 MiB beside 360 MiB for the pixels.
  examples::OutputFile file(folder / "black.png");
  examples::write_png(
      file, {.width = 3072, .height = 3072, .bytes = std::vector<std::uint8_t>(9U << 20U)});
  limit = "-d";
  expect_refusal("fft", "black.png", "needs 552.00 MiB");
}

TEST_F(LittleMemory, ASortCountsItsScratchMemory) {
  if (find_program("many_task").empty()) {
    GTEST_SKIP() << "many_task is not built";
  }
  write_sparse("keys", 300);
  expect_refusal("many_task", "--length 5000000000", "sorting 5000000000 keys needs 37.25 GiB");
  expect_refusal("many_task", "--input keys", "needs 600.00 MiB");
  expect_refusal("many_task", "--input /dev/zero", "an endless amount");
}

TEST_F(LittleMemory, ColumnsCountTheirPackedCopies) {
  if (find_program("columns").empty()) {
    GTEST_SKIP() << "columns is not built";
  }
  write_sparse("values", 300);
  expect_refusal("columns", "q6 --rows 1073741824", "needs 32.00 GiB");
  expect_refusal("columns", "range --type i32 --of values", "packing the columns needs 300.00 MiB");
}

TEST_F(LittleMemory, CholeskyCountsItsTriangle) {
  if (find_program("cholesky").empty()) {
    GTEST_SKIP() << "cholesky is not built";
  }
  limit = "-d";  // cuBLAS alone maps more than the limit
  expect_refusal("cholesky", "--order 65536 --tile 32768", "--order 65536 needs 24.00 GiB");
}

}  // namespace
}  // namespace ceria::test
