// What the judge must not claim.
#include "tests/facts/example.hpp"

#include <gtest/gtest.h>

namespace ceria::generated {
namespace {

Example kernel_of(const std::string& body) {
  return Example("kernel void k(global char* a, int n) { int i = get_global_id(0); " + body + " }");
}

TEST(Soundness, AnIndexThatOverflowsIsNotProved) {
  const Example rows = kernel_of("a[i * n + get_global_id(1)] = 1;");
  EXPECT_TRUE(rows.overwrites({{1 << 15, 1 << 16}, {1UL << 31}, {{"n", {1 << 16}}}}));
  EXPECT_FALSE(rows.proves({{1 << 16, 1 << 16}, {1UL << 32}, {{"n", {1 << 16}}}}));
  EXPECT_FALSE(kernel_of("a[i] = 1;").proves({{1UL << 32}, {1UL << 32}}));
}

TEST(Soundness, NorIsOneThatAnOverflowChooses) {
  for (const char* body : {"a[i * n & 3] = 1;", "a[i * n < 5 ? 1 : 2] = 1;", "a[i * n < 5] = 1;",
                           "a[i > 1 && i * n < 5 ? i & 1 : 2] = 1;"}) {
    const Example example = kernel_of(body);
    EXPECT_TRUE(example.proves({{8}, {4}, {{"n", {2}}}})) << body;
    EXPECT_FALSE(example.proves({{8}, {4}, {{"n", {1 << 30}}}})) << body;
  }
}

TEST(Soundness, NorIsACounterThatRunsPastItsType) {
  const Example up = kernel_of("for (int j = 0; j != n; ++j) a[j & 3] = 1;");
  EXPECT_TRUE(up.proves({{1}, {4}, {{"n", {100}}}}));
  EXPECT_FALSE(up.proves({{1}, {4}, {{"n", {-1}}}}));
}

TEST(Soundness, NorIsACounterWhoseStepCannotBeNegated) {
  const Example down = kernel_of("for (int j = 0, t = 0; t < 2; ++t, j -= n) a[j & 3] = 1;");
  EXPECT_TRUE(down.proves({{1}, {4}, {{"n", {100}}}}));
  EXPECT_FALSE(down.proves({{1}, {4}, {{"n", {INT32_MIN}}}}));
}

TEST(Soundness, WhatMayNotBeWrittenIsNotOverwritten) {
  const detail::Verdict verdict =
      kernel_of("a[i] = 1;")({.range = {8}, .sizes = {8}, .writable = false});
  EXPECT_TRUE(verdict.violation);
  EXPECT_FALSE(verdict.uses[0].overwritten);
}

TEST(Soundness, ABitCastHasLanesOfItsOwn) {
  const Example example(R"(kernel void k(global char* a, ulong4 v) {
    uchar16 bytes = as_uchar16(v.wy);
    a[bytes.s9 + bytes.sf] = 1;
  })");
  EXPECT_TRUE(example.proves({{1}, {511}}));
  EXPECT_FALSE(example.proves({{1}, {510}}));
}

TEST(Soundness, AChosenPointerMayNotRunIntoTheOtherBuffer) {
  const compiler::Result result = compile_text(R"(
    kernel void k(global int* a, global int* b, int turns, int at) {
      for (int turn = 0; turn < turns; ++turn) {
        global int* other = a;
        a = b;
        b = other;
      }
      (get_global_id(0) == 0 ? a : b)[at] = 1;
    })",
                                               false, true, detail::Checks::indirect);
  const compiler::NativeCode code(result.image);
  const compiler::Kernel& kernel = result.kernels.at(0);
  std::array<int, 4> memory{};
  const auto run = [&](int turns, int at) {
    const std::array<int*, 2> starts{&memory[0], &memory[2]};
    const std::uint64_t size = 2 * sizeof(int);
    const std::array<const void*, 8> arguments{&starts[0], &starts[1], &turns, &at,
                                               &size,      &size,      &size,  &size};
    const compiler::Grid grid;
    return code.entry(kernel.native)(&grid, arguments.data(), 0, 1, nullptr, nullptr);
  };
  for (const auto& [turns, at] : {std::pair(2, 2), std::pair(3, -1)}) {
    const std::uint64_t fault = run(turns, at);
    ASSERT_NE(fault, 0U);
    EXPECT_EQ(kernel.facts.accesses.at(compiler::Fault::decode(fault).access).array, turns % 2U);
    EXPECT_EQ(compiler::Fault::decode(fault).offset, 4 * at);
  }
  EXPECT_EQ(run(1, 1), 0U);
  EXPECT_EQ(memory, (std::array{0, 0, 0, 1}));
}

}  // namespace
}  // namespace ceria::generated
