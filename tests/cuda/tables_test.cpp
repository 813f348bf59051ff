// ceria::symbol, and each kind of CUDA file.

#include "tests/cuda/tables.hpp"

namespace ceria::test {
namespace {

using Numbers = std::vector<int>;

TEST_P(Tables, TasksThatRunTogetherEachSeeTheirOwn) {
  constexpr unsigned count = 64;
  constexpr int turns = 30'000;
  const Kernel weigh = kernel("weigh");
  const Buffer<int> ones = holding(Numbers(count, 1));
  std::vector<Buffer<int>> results;
  for (int table = 0; table < 24; ++table) {
    task(weigh).iterate(count, in(ones), out(results.emplace_back(manager->allocate<int>(count))),
                        count, turns, symbol("weights", in(holding({table, 1, 2}))));
  }
  for (int table = 0; table < 24; ++table) {
    EXPECT_EQ(contents(results[table]), Numbers(count, (table + 3) * (turns / 3))) << table;
  }
}

TEST_P(Tables, AReplaySeesWhatTheBuffersThenHold) {
  const Kernel weigh = kernel("weigh");
  const Kernel triple = kernel("times<int, 3>");
  const Buffer<int> values = holding({1, 1, 1});
  const Buffer<int> growing = holding({1, 10, 100});
  const Buffer<int> steady = holding({2, 3, 4});
  const Buffer<int> middle = manager->allocate<int>(3);
  const Buffer<int> result = manager->allocate<int>(3);
  Graph graph = manager->record([&] {
    task(triple).spawn(inout(growing));
    task(weigh).iterate(3, in(values), out(middle), 3, 1, symbol("weights", in(growing)));
    task(weigh).iterate(3, in(middle), out(result), 3, 1, symbol("weights", in(steady)));
  });
  graph.replay(9);
  EXPECT_EQ(contents(result), (Numbers{2 * 19'683, 30, 400}));
  steady.write()[2] = 7;
  graph.replay(2);
  EXPECT_EQ(contents(result), (Numbers{2 * 177'147, 30, 700}));
}

TEST_P(Tables, TheFilesOwnValueStaysForOtherTasks) {
  const Kernel first = kernel("first");
  const Buffer<int> value = manager->allocate<int>(1);
  task(first).spawn(out(value), symbol("start", in(holding({8}))));
  EXPECT_EQ(contents(value), Numbers{8});
  task(first).spawn(out(value));
  EXPECT_EQ(contents(value), Numbers{5});
}

TEST_P(Tables, SeveralMayBeGivenInAnyOrder) {
  const Kernel follow = kernel("follow");
  const Buffer<Line> lines = holding<Line>({{0, 0}, {0, 0}, {2, 1}, {3, 4}});
  const Buffer<int> value = holding({0});
  task(follow).spawn(inout(value), symbol("lines::table", in(lines)));
  EXPECT_EQ(contents(value), Numbers{11});
  const auto start = symbol("start", in(holding({10})));
  task(follow).spawn(inout(value), start, symbol("lines::table", in(lines)));
  EXPECT_EQ(contents(value), Numbers{34});
  task(follow).spawn(inout(value), symbol("lines::table", in(lines)), start);
  EXPECT_EQ(contents(value), Numbers{21});
}

TEST_P(Tables, WhatAKernelWritesComesBack) {
  const Kernel count_hits = kernel("count_hits");
  const Buffer<int> hits = holding({100, 0, 0, 0});
  for (int round = 0; round < 2; ++round) {
    task(count_hits).iterate(10, in(holding(counting(10))), 10, symbol("hits", inout(hits)));
  }
  EXPECT_EQ(contents(hits), (Numbers{106, 6, 4, 4}));
}

TEST_P(Tables, MistakesAreNamed) {
  const Kernel weigh = kernel("weigh");
  const Buffer<int> three = holding({1, 2, 3});
  const Buffer<int> result = manager->allocate<int>(3);
  const auto with = [&](const auto&... symbols) {
    return [&] { task(weigh).iterate(3, in(three), out(result), 3, 1, symbols...); };
  };
  const auto right = symbol("weights", in(three));
  EXPECT_TRUE(fails_with(ErrorCode::not_found, {"variable named \"wieghts\""},
                         with(symbol("wieghts", in(three)))));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"symbol weights", "12 bytes", "8 bytes"},
                         with(symbol("weights", in(three.slice(0, 2))))));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"given twice"}, with(right, right)));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"cannot be split"},
                         [&] { symbol("weights", split(in(three))); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"weights shares bytes with argument 2"},
                         with(symbol("weights", in(result)))));
  if (!way().ends_with("bin")) {
    EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"ceria::symbol(\"weights\""}, with()));
  }
  if (!is_compiled()) {
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"symbol weights", "int", "float"},
                           with(symbol("weights", in(manager->allocate<float>(3))))));
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"pass it with in()"},
                           with(symbol("weights", inout(holding({1, 2, 3}))))));
    EXPECT_TRUE(fails_with(ErrorCode::not_found, {"a const one cannot"},
                           with(right, symbol("fixed", in(three.slice(0, 2))))));
  }
  with(right)();
  EXPECT_EQ(contents(result), (Numbers{1, 4, 9}));
}

TEST_P(Tables, ArgumentsAreCheckedAsFarAsTheFileTells) {
  const Kernel plain = kernel("plain");
  const Buffer<long long> sums = manager->allocate<long long>(1);
  task(plain).spawn(out(sums), -7, 2.F, Line{0, 100});
  EXPECT_EQ(sums.read()[0], 95);
  const auto refuses = [&](const auto&... arguments) {
    return fails_with(ErrorCode::invalid_argument, {"plain"},
                      [&] { task(plain).spawn(arguments...); });
  };
  EXPECT_TRUE(refuses(out(sums), 1, 2.F));
  EXPECT_TRUE(refuses(out(sums), in(holding({1})), 2.F, Line{}));
  EXPECT_TRUE(refuses(out(sums), 1, 2.F, 3));
  EXPECT_TRUE(refuses(out(sums), 1LL << 40, 2.F, Line{}));
  if (way().ends_with("bin")) {
    EXPECT_TRUE(refuses(out(sums), 1, 2.0, Line{}));
  } else {
    EXPECT_TRUE(refuses(out(sums), 1.5F, 2.F, Line{}));
    task(plain).spawn(out(sums), std::size_t{3}, 4.0, Line{});
    EXPECT_EQ(sums.read()[0], 7);
  }
  if (is_compiled()) {
    task(plain).spawn(out(sums), ~0U, 0.F, Line{});
    EXPECT_EQ(sums.read()[0], -1);
  }
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"buffer of int", "float"}, [&] {
    task(kernel("times<int,3>")).spawn(inout(manager->allocate<float>(1)));
  }));
}

TEST_P(Tables, ASecondManagerFindsTheCodeInTheCache) {
  for (const bool is_second : {false, true}) {
    start();
    const Buffer<int> value = manager->allocate<int>(1);
    task(kernel("first")).spawn(out(value), symbol("start", in(holding({8}))));
    EXPECT_EQ(contents(value), Numbers{8});
    EXPECT_EQ(manager->stats().programs_compiled == 0, is_second);
  }
}

INSTANTIATE_TEST_SUITE_P(Files, Tables,
                         testing::Values("workers", "cuda_own", "cuda_nvrtc", "cuda_nvcc",
                                         "cuda_ptx", "cuda_cubin", "cuda_fatbin"),
                         [](const auto& instance) { return instance.param; });

class Symbols : public InFolder {
 protected:
  void SetUp() override {
    if (find_program("ceria-compiler").empty()) {
      GTEST_SKIP() << "the compiler is not built";
    }
  }

  TaskManager manager{Config{.cpu_workers = 2, .devices = "none", .cache_dir = folder / "cache"}};
  Buffer<int> value = manager.allocate<int>(1);
};

TEST_F(Symbols, AreCheckedLikeOtherBuffers) {
  const Kernel kernel = manager.register_source(
      "__device__ int t[2]; __global__ void k(int* v, int at) { t[0] = t[at]; }", "k");
  const Buffer<int> table = manager.allocate<int>(2);
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"t"}, [&] {
    manager.spawn(kernel, value, 2, symbol("t", inout(table))).wait();
  }));
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"t"},
                         [&] { manager.spawn(kernel, value, 1, symbol("t", in(table))).wait(); }));
}

TEST_F(Symbols, AreNeededWhereTheFileGivesNoValue) {
  const Buffer<int> table = manager.allocate<int>(1);
  table.write()[0] = 4;
  const auto reading = [&](const std::string& declaration, const std::string& use) {
    return manager.register_source(
        declaration + " __global__ void k(int* v) { *v = 1 + " + use + "; }", "k");
  };
  for (const auto& [declaration, use, name] : std::vector<std::array<std::string, 3>>{
           {"static __constant__ int t[1];", "t[0]", "t"},
           {"namespace { __constant__ struct S { int i; } t; }", "t.i", "t"},
           {"template <class T> __constant__ T t;", "t<int>", "t<int>"}}) {
    const Kernel kernel = reading(declaration, use);
    EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"ceria::symbol"},
                           [&] { manager.spawn(kernel, value); }));
    if (use != "t.i") {
      manager.spawn(kernel, value, symbol(name, in(table)));
      EXPECT_EQ(value.read()[0], 5) << declaration;
    }
  }
  manager.spawn(reading("__constant__ int t[2] = {0, 0};", "t[1]"), value);
  EXPECT_EQ(value.read()[0], 1);
}

TEST_F(Symbols, FollowAReload) {
  folder.write("k.cu", "__constant__ int t; __global__ void k(int* v) { *v = t; }");
  Kernel kernel = manager.register_task("k.cu", "k");
  const Buffer<int> table = manager.allocate<int>(1);
  table.write()[0] = 4;
  manager.spawn(kernel, value, symbol("t", in(table)));
  EXPECT_EQ(value.read()[0], 4);
  folder.write("k.cu", "__constant__ int t; __global__ void k(int* v) { *v = -t; }");
  kernel.reload();
  manager.spawn(kernel, value, symbol("t", in(table)));
  EXPECT_EQ(value.read()[0], -4);
}

TEST_F(Symbols, ACallableGetsThemAsItsLastParameters) {
  Kernel kernel =
      manager.register_source("__constant__ int t; __global__ void k(int* v) { *v = t; }", "k");
  kernel.add([](Block /*all*/, std::span<int> v, std::span<const int> t) { v[0] = t[0] + 1; });
  manager.spawn(kernel, out(value), symbol("t", in(manager.allocate<int>(1))));
  EXPECT_EQ(value.read()[0], 1);
}

TEST_F(Symbols, AreNotForOpenClOrForAVariableWhoseAddressIsStored) {
  const Buffer<int> table = manager.allocate<int>(1);
  const Kernel opencl =
      manager.register_source("constant int t = 1; kernel void k(global int* v) { *v = t; }", "k");
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"no CUDA file"},
                         [&] { manager.spawn(opencl, value, symbol("t", in(table))); }));
  const Kernel stored = manager.register_source(
      "__device__ int t; __constant__ int* p[] = {&t}; __global__ void k(int* v) { *v = *p[*v]; }",
      "k");
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"holds the address of t"},
                         [&] { manager.spawn(stored, value, symbol("t", in(table))); }));
}

}  // namespace
}  // namespace ceria::test
