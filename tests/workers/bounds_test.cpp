// Accesses outside a buffer or a local array.
#include "TaskManager/base/text.hpp"
#include "tests/workers/workers.hpp"

#include <ceria/ceria.h>

namespace ceria::test {
namespace {

/// The parameter names the devices.
class Bounds : public Workers, public testing::WithParamInterface<std::string> {
 protected:
  Bounds() : Workers(has_cuda() ? GetParam() : "none") {}
  void SetUp() override {
    if (GetParam() != "none" && !has_cuda()) {
      GTEST_SKIP() << "no CUDA device";
    }
  }

  Kernel make(const std::string& text, const KernelOptions& options = {}) {
    const std::string file = text.find("__global__") != std::string::npos ? "k.cu" : "k.cl";
    folder.write(file, text);
    return manager.register_task(file, "k", options);
  }

  TaskBuilder<Kernel> task(const Kernel& kernel) {
    return manager.create_task(kernel).on(GetParam() == "none" ? Target::cpu : Target::device);
  }

  /// The first work-items of some groups have an index of -1.
  void expect_end_of(const std::string& body, std::size_t range) {
    const Kernel kernel = make(
        "kernel void k(global const int* at, global int* v, global int* lock) {"
        "const int i = get_global_id(0);" +
        body + "}");
    std::vector<int> at = counting<int>(range);
    for (std::size_t first = 0; first < range; first += 4096) {
      std::fill_n(&at[first], 4, -1);
    }
    task(kernel).group_size(64).iterate(range, manager.wrap(at), manager.allocate<int>(range),
                                        manager.allocate<int>(1));
    EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"v[-1]"}, [&] { manager.wait(); }));
  }

  static bool has_opencl() { return !devices().empty() && devices()[0].api == Api::opencl; }

  static constexpr const char* marking =
      "kernel void k(global int* v) {\n v[get_global_id(0)] = 1; }";
  static constexpr const char* scattering = R"(kernel void k(global const int* at, global int* v) {
                                                 v[at[get_global_id(0)]] = 1; })";

  std::vector<int> memory = std::vector<int>(8192);
  const std::vector<int> untouched = memory;
};

TEST_P(Bounds, ARangeThatIsTooLongIsRefusedAndTouchesNothing) {
  const Kernel kernel = make(marking);
  const auto slice = manager.wrap(memory).slice(1024, 1024);
  EXPECT_TRUE(
      fails_with(ErrorCode::out_of_bounds,
                 {"k.cl:2: k writes v[4095], but that buffer has 1024 elements (work-item 4095)"},
                 [&] { task(kernel).iterate(4096, out(slice)); }));
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"v[1024]"},
                         [&] { task(kernel).iterate(1025, out(slice)); }));
  manager.wait();
  EXPECT_EQ(memory, untouched);
  task(kernel).iterate(1024, out(slice));
  EXPECT_EQ(contents(slice), std::vector<int>(1024, 1));
}

TEST_P(Bounds, WhatIsProvedWrongIsRefusedOnADriverToo) {
  if (!has_opencl()) {
    GTEST_SKIP() << "no OpenCL device";
  }
  TaskManager with_device{config("opencl:0")};
  folder.write("k.cl", marking);
  auto on_device =
      with_device.create_task(with_device.register_task("k.cl", "k")).on(Target::device);
  const auto values = with_device.allocate<int>(1024);
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"v[4095]"},
                         [&] { on_device.iterate(4096, out(values)); }));
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"may only read"},
                         [&] { on_device.iterate(8, in(values)); }));
  on_device.iterate(1024, out(values));
  EXPECT_EQ(contents(values), std::vector<int>(1024, 1));

  const Kernel tiled = with_device.register_source(R"(kernel void k(global int* v) {
    local int tile[64];
    tile[get_local_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    v[get_global_id(0)] = tile[0]; })",
                                                   "k");
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"tile[255]"}, [&] {
    with_device.create_task(tiled).on(Target::device).iterate(1024, values);
  }));
}

TEST_P(Bounds, ADriversKernelIsJudgedHoweverCostlyThatIs) {
  if (!has_opencl()) {
    GTEST_SKIP() << "no OpenCL device";
  }
  std::string source = R"(kernel void k(global const int* at, global int* v, int s, int offset) {
                            int i = get_global_id(0), sum = v[at[i]];)";
  for (int line = 0; line < 150; ++line) {
    source += detail::text("if (i > ", line, " && i * 3 + s < ", 90'000 + line,
                           ") sum += v[min(i * ", line % 7 + 1, " + s, 3000) + ", line, "];\n");
  }
  folder.write("k.cl", source + "v[i + offset] = sum; }");
  TaskManager with_device{config("opencl:0")};
  auto on_device =
      with_device.create_task(with_device.register_task("k.cl", "k")).on(Target::device);
  const auto at = with_device.allocate<int>(64);
  const auto values = with_device.allocate<int>(4096);
  for (int s = 0; s < 200; ++s) {
    on_device.iterate(64, at, values, s, 0);
    ASSERT_TRUE(fails_with(ErrorCode::out_of_bounds, {"writes v["},
                           [&] { on_device.iterate(64, at, values, s, 4090); }));
  }
}

TEST_P(Bounds, CudaHasAGpusResultsWhereCxxHasNone) {
  const Kernel kernel = make(R"(__global__ void k(int* v, int count, float x) {
    v[0] = (1u << count) - 1;
    v[1] = 0x80000000u >> count;
    v[2] = -5 >> (count + 1);
    v[3] = (int)((1ull << 2 * count) + (1ull << count >> 30));
    v[4] = (unsigned char)x;
    v[5] = (short)(x * 200);
    v[6] = (unsigned char)-x; })");
  const auto values = manager.allocate<int>(7);
  task(kernel).spawn(values, 32, 300.0F);
  EXPECT_EQ(contents(values), (std::vector{-1, 0, -1, 4, 44, -5536, 0}));
}

TEST_P(Bounds, FactsAreNotUsedWhereADriverMaySeeOtherCode) {
  if (!has_opencl()) {
    GTEST_SKIP() << "no OpenCL device";
  }
  TaskManager with_device{config("opencl:0")};
  for (const std::string test : {"#ifdef __CERIA__", "#define MINE defined(__CERIA__)\n#if MINE",
                                 "#ifndef __CERIA__\n#define __CERIA__ 0\n#endif\n#if __CERIA__",
                                 "#if 0\n#elif __CERIA_WORKERS__ > 0"}) {
    folder.write("k.cl", test +
                             "\n#define AT 9\n#else\n#define AT 0\n#endif\n"
                             "kernel void k(global int* r) { r[AT] = 7; }");
    EXPECT_EQ(answer_of(with_device, with_device.register_task("k.cl", "k"), Target::device), 7);
  }
  // A condition that only turns an extension on changes no code.
  folder.write("k.cl",
               "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n"
               "#ifndef AT\n#define AT 9\n#endif\n#include <ceria/reduce.h>\n"
               "kernel void k(global int* r) { r[AT] = 7; }");
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"r[9]"}, [&] {
    answer_of(with_device, with_device.register_task("k.cl", "k"), Target::device);
  }));
}

TEST_P(Bounds, AnIndexFromMemoryIsCheckedAsTheKernelRuns) {
  const Kernel kernel = make(scattering);
  for (const int wild : {-1, 1024, INT_MAX, INT_MIN}) {
    std::vector<int> at = counting<int>(1024);
    at[700] = wild;
    task(kernel).iterate(at.size(), in(manager.wrap(at)),
                         out(manager.wrap(memory).slice(1024, 1024)));
    EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds,
                           {"k.cl:2: k writes v[" + std::to_string(wild) + "]", "1024 elements"},
                           [&] { manager.wait(); }));
    std::fill_n(memory.begin() + 1024, 1024, 0);
    EXPECT_EQ(memory, untouched);
  }
}

// A GPU's blocks run several groups each of such a range.
TEST_P(Bounds, EachIndexOfALargeRangeRunsOnceAndIsChecked) {
  const Kernel count = make(R"(kernel void k(global const int* at, global int* v) {
    const size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    if (i % 3 != 0) ++v[at[i]]; })");
  for (const Range& range : {Range{(9 << 20) + 77}, Range{(5 << 20) + 1}, Range{3001, 2999},
                             Range{33, 300'007}, Range{(1 << 22) + 5, 3}}) {
    const std::size_t size = range.count();
    std::vector<int> at = counting<int>(size);
    const auto values = manager.allocate<int>(size + 1024);
    task(count).iterate(range, in(manager.wrap(at)), values);
    std::vector<int> expected(values.size());
    std::ranges::transform(at, expected.begin(), [](int i) { return i % 3 != 0; });
    EXPECT_TRUE(std::ranges::equal(values.read(), expected)) << size;
    manager.wait();

    at[size - 1 - size % 3] = -5;
    task(count).iterate(range, in(manager.wrap(at)), values);
    EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"v[-5]"}, [&] { manager.wait(); })) << size;
  }
}

TEST_P(Bounds, AnIndexWhoseBytesWouldWrapIsOutside) {
  const Kernel kernel = make("kernel void k(global const long* at, global int* v) { v[*at] = 1; }");
  const std::vector<std::int64_t> at{(std::int64_t{1} << 62) + 1};
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"writes far outside v"}, [&] {
    task(kernel).spawn(manager.wrap(at), manager.allocate<int>(8)).wait();
  }));
}

TEST_P(Bounds, AGuardOnDataLeavesTheVerdictToTheRun) {
  const Kernel kernel = make(R"(kernel void k(global const int* count, global int* v) {
                                  if (get_global_id(0) < *count) v[get_global_id(0)] = 1; })");
  const auto count = manager.allocate<int>(1);
  const auto values = manager.allocate<int>(100);
  manager.fill(count, 100);
  task(kernel).iterate(1000, count, values);
  EXPECT_EQ(contents(values), std::vector<int>(100, 1));
  manager.fill(count, 101);
  task(kernel).iterate(1000, count, values);
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"v[100]"}, [&] { manager.wait(); }));
}

TEST_P(Bounds, AWriteToAnInBufferTouchesNothing) {
  const Kernel kernel = make(R"(kernel void k(global int* v, int at) {
                                  if (v[get_global_id(0)] == at) v[get_global_id(0)] = -1; })");
  const std::vector<int> values = counting<int>(100);
  task(kernel).iterate(100, in(manager.wrap(values)), 100).wait();
  task(kernel).iterate(100, in(manager.wrap(values)), 42);
  EXPECT_TRUE(
      fails_with(ErrorCode::out_of_bounds, {"writes v[42]", "inout()"}, [&] { manager.wait(); }));
  EXPECT_EQ(values, counting<int>(100));
}

TEST_P(Bounds, BuiltInFunctionsAndCastsAreChecked) {
  for (const std::string access :
       {"vstore4((int4)(1), 0, v + at[0] - 3)", "atomic_inc(v + at[0])",
        "at[0] = vload2(0, v + at[0] - 1).y", "((global long*)v)[at[0] / 2] = 1",
        "frexp(1.f, v + at[0])", "((global Big*)v)[at[0] / 64] = *(global Big*)(v + 1)",
        "local int l[8]; async_work_group_copy(v + at[0] - 7, l, 8, 0)",
        "*(at[0] > 0 ? v + at[0] : at) = 1"}) {
    const Kernel kernel = make(
        "typedef struct { int all[64]; } Big;\n"
        "kernel void k(global int* at, global int* v) { " +
        access + "; }");
    const auto at = manager.allocate<int>(1);
    manager.fill(at, 1024);
    task(kernel).spawn(at, manager.wrap(memory).slice(0, 1024));
    EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"k.cl:2"}, [&] { manager.wait(); }))
        << access;
    EXPECT_TRUE(std::equal(memory.begin() + 1024, memory.end(), untouched.begin())) << access;
  }
}

TEST_P(Bounds, LocalArraysAreChecked) {
  const Kernel kernel = make(R"(kernel void k(global int* v, local int* given) {
                                  local int own[8];
                                  own[get_local_id(0)] = given[get_local_id(0)] = 1;
                                  barrier(CLK_LOCAL_MEM_FENCE);
                                  v[get_global_id(0)] = own[v[get_global_id(0)]]; })");
  const auto values = manager.allocate<int>(64);
  const auto run = [&](int group, int given) {
    task(kernel).group_size(group).iterate(64, values, local<int>(given)).wait();
  };
  EXPECT_TRUE(
      fails_with(ErrorCode::out_of_bounds, {"own[15]", "local array has 8"}, [&] { run(16, 16); }));
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"given[7]", "has 7"}, [&] { run(8, 7); }));
  run(8, 8);
  values.write()[20] = 8;
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"k.cl:5", "reads own[8]"}, [&] { run(8, 8); }));
}

TEST_P(Bounds, AFaultEndsThoseWhoWaitForItsWorkItemAtABarrier) {
  expect_end_of(R"(local int left;
                   left = 3;
                   barrier(CLK_LOCAL_MEM_FENCE);
                   while (left > 0) {
                     v[i] += v[at[i]];
                     barrier(CLK_LOCAL_MEM_FENCE);
                     if (get_local_id(0) == 0) --left;
                     barrier(CLK_LOCAL_MEM_FENCE);
                   })",
                1 << 16);
}

TEST_P(Bounds, AStoreThatFaultsHoldsUpNoBarrier) {
  expect_end_of("v[at[i]] = 1; barrier(CLK_GLOBAL_MEM_FENCE); v[i] += at[i];", 1 << 16);
}

TEST_P(Bounds, WorkItemsThatReturnHoldUpNoCheckedBarrier) {
  const Kernel kernel = make(R"(extern "C" __global__ void k(const int* at, int* v) {
                                  __shared__ int shared[64];
                                  const int i = threadIdx.x;
                                  if (at[at[i]] >= 40) return;
                                  shared[i] = at[at[i]];
                                  __syncthreads();
                                  v[at[i]] = shared[39 - at[i]]; })");
  const std::vector<int> at = counting<int>(64);
  const auto values = manager.allocate<int>(40);
  task(kernel).group_size(64).iterate(64, manager.wrap(at), values);
  EXPECT_TRUE(std::ranges::equal(values.read(), std::vector(at.rend() - 40, at.rend())));
}

TEST_P(Bounds, AFaultEndsThoseWhoWaitForItsLock) {
  expect_end_of(R"(for (bool done = false; !done;) {
                     if (atomic_cmpxchg(lock, 0, 1) == 0) {
                       v[at[i]] += 1;
                       done = atomic_xchg(lock, 0);
                     }
                   })",
                GetParam() == "none" ? 1 << 16 : 1 << 9);  // a GPU hands a lock on slowly
}

TEST_P(Bounds, ALoopEndsAtAFaultThoughItsOwnEndDependsOnTheLoad) {
  for (const std::string loop :
       {"for (int i = 1; i != -1; i = next[i]) ++*v;",
        "long last = next[next[1]] - 1L; for (ulong i = 0; i < last; ++i) *v += next[i % 2];",
        "CERIA_SUM(int, v, next[next[get_local_id(0) == 5]]);"}) {
    const Kernel kernel =
        make("#include <ceria/reduce.h>\nkernel void k(global const int* next, global int* v) {" +
             loop + "}");
    const std::vector next{0, 77};
    EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"reads next[77]"}, [&] {
      task(kernel).iterate(64, manager.wrap(next), manager.allocate<int>(1)).wait();
    })) << loop;
  }
}

TEST_P(Bounds, ALoopWhoseEndsComeFromMemoryIsCheckedInEveryTurn) {
  for (const std::string type : {"int", "uint", "long"}) {
    for (const int step : {1, 3, -2, 1 << 29}) {
      const Kernel kernel =
          make(detail::text("kernel void k(global const int* ends, global int* v) { const ", type,
                            " first = ends[0], turns = ends[1]; for (", type,
                            " i = 0; i < turns; ++i) ++v[first + i * ", step, "]; }"));
      for (const int first : {-1, 0, 7, 8, 15, 16}) {
        for (const int turns : {0, 1, 4, 5, 6, 8, 9, 16, 17}) {
          std::vector expected(16, 0);
          bool inside = true;
          for (std::int64_t turn = 0, at = first; turn < turns && inside; ++turn, at += step) {
            inside = at >= 0 && at < 16 && ++expected[at] != 0;
          }
          const std::vector ends{first, turns};
          const auto values = manager.allocate<int>(16);
          const auto run = [&] { task(kernel).spawn(manager.wrap(ends), values).wait(); };
          SCOPED_TRACE(detail::text(type, ": ", first, " + ", turns, " turns of ", step));
          if (inside) {
            run();
            EXPECT_TRUE(std::ranges::equal(values.read(), expected));
          } else {
            EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"v["}, run));
          }
        }
      }
    }
  }
}

TEST_P(Bounds, AnIndexThatIsDividedByALiteralZeroIsStillChecked) {
  const Kernel kernel = make("kernel void k(global int* v) { v[1 / 0 + 9] = 1; }");
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"k.cl:1", "may only read"},
                         [&] { task(kernel).spawn(in(manager.allocate<int>(16))).wait(); }));
}

TEST_P(Bounds, AnIndexThatWasNeverSetTouchesNothingOutside) {
  const Kernel kernel = make(R"(kernel void k(global int* v, float far) {
                                  int unset, table[4];
                                  if (v[0] == 7) unset = table[1] = 0;
                                  v[unset] = v[table[1]] = v[(int)far] = 1; })");
  task(kernel).spawn(manager.wrap(memory).slice(4096, 1), 1e30F);
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"k.cl:4"}, [&] { manager.wait(); }));
  memory[4096] = 0;
  EXPECT_EQ(memory, untouched);
}

TEST_P(Bounds, CudaKernelsAreCheckedOverTheirWholeBlocks) {
  const Kernel kernel = make(R"(__global__ void k(int* v) {
                                  extern __shared__ int room[];
                                  room[threadIdx.x] = 1;
                                  v[blockIdx.x * blockDim.x + threadIdx.x] = room[threadIdx.x]; })");
  const auto slice = manager.wrap(memory).slice(0, 1009);
  auto in_blocks = task(kernel).group_size(256);
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"k.cu:4", "v[1023]"},
                         [&] { in_blocks.iterate(1009, local<int>(256), slice); }));
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"room[255]"},
                         [&] { in_blocks.iterate(512, slice, local<int>(255)); }));
  if (GetParam() != "none") {  // a GPU would rather have blocks of 256 than of 1
    EXPECT_THROW(task(kernel).iterate(1009, slice, local<int>(256)), Error);
  }
  manager.create_task(kernel).on(Target::cpu).iterate(1009, slice, local<int>(256));
  manager.wait();
  EXPECT_EQ(std::ranges::count(memory, 1), 1009);
}

TEST_P(Bounds, AnIndexThatOverflowsIsNotTakenForProved) {
  const Kernel kernel = make(R"(kernel void k(global int* v, int step) {
                                  int i = (int)get_global_id(0) * step;
                                  if (i < 8) v[i] = 1; })");
  const auto values = manager.allocate<int>(8);
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"v[-2147483648]"},
                         [&] { task(kernel).iterate(3, values, 1 << 30).wait(); }));
}

TEST_P(Bounds, EachReplayIsCheckedWithItsOwnValues) {
  const Kernel kernel = make(R"(kernel void k(global int* v, int shift) {
                                  v[get_global_id(0) + shift] += 1; })");
  const auto values = manager.allocate<int>(10);
  Param<int> shift(100);
  const Graph graph = manager.record([&] { task(kernel).iterate(8, values, shift); });
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"v[107]"}, [&] { graph.replay(); }));
  shift.set(2);
  graph.replay(3).wait();
  EXPECT_EQ(contents(values), (std::vector{0, 0, 3, 3, 3, 3, 3, 3, 3, 3}));
}

TEST_P(Bounds, APieceThatIsItsOwnProblemIsCheckedAgainstItsOwnPart) {
  const Kernel kernel = make(R"(kernel void k(global int* v, int size) {
                                  v[get_global_id(0) + (get_global_id(0) == size - 1)] = 1; })");
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"v[100]"}, [&] {
    task(kernel).iterate(100, split(out(manager.wrap(memory))), piece_size).wait();
  }));
}

TEST_P(Bounds, UncheckedTurnsBothChecksOff) {
  const auto slice = manager.wrap(memory).slice(0, 4);
  const std::vector at{9};
  task(make(marking, {.unchecked = true})).iterate(8, inout(slice));
  task(make(scattering, {.unchecked = true})).spawn(manager.wrap(at), slice);
  manager.wait();
  EXPECT_EQ(std::ranges::count(memory, 1), GetParam() == "none" ? 9 : 4);
}

TEST_P(Bounds, CHasTheErrorTheBareModeAndTheSwitch) {
  folder.write("k.cl", marking);
  const std::string cache = folder / "cache";
  ceria_config settings{};
  settings.devices = "none";
  settings.cache_dir = cache.c_str();
  ceria_manager* from_c = nullptr;
  ceria_buffer* buffer = nullptr;
  ASSERT_EQ(ceria_manager_create(&settings, &from_c), CERIA_OK);
  ASSERT_EQ(ceria_wrap(from_c, memory.data(), CERIA_I32, 4, &buffer), CERIA_OK);
  for (const auto& [words, status] :
       {std::pair<const char*, int>("A=1", CERIA_OUT_OF_BOUNDS), {"A=1 --unchecked", CERIA_OK}}) {
    ceria_kernel* kernel = nullptr;
    ceria_builder* builder = nullptr;
    ceria_register_task(from_c, "k.cl", "k", words, &kernel);
    ceria_create_task(from_c, kernel, &builder);
    ceria_set_buffer(builder, 0, buffer, CERIA_AUTO);
    const std::size_t extent = 6;
    EXPECT_EQ(ceria_iterate(builder, 1, &extent, nullptr), status) << ceria_last_error();
    ceria_builder_destroy(builder);
    ceria_kernel_destroy(kernel);
  }
  EXPECT_EQ(ceria_wait(from_c), CERIA_OK);
  EXPECT_EQ(std::ranges::count(memory, 1), 6);
  ceria_buffer_destroy(buffer);
  ceria_manager_destroy(from_c);
}

TEST_P(Bounds, AKernelThatCountsOnItsGroupSizeAsksForIt) {
  const Kernel kernel = make(R"(kernel void k(global int* v) {
                                  v[get_group_id(0) * 256 + get_local_id(0)] = 1; })");
  const auto values = manager.allocate<int>(1024);
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"k.cl:2", "group_size"},
                         [&] { task(kernel).iterate(1024, values); }));
  task(kernel).group_size(256).iterate(1024, values);
  EXPECT_EQ(contents(values), std::vector<int>(1024, 1));
  manager.iterate(make(R"(kernel void k(global int* v) {
                            v[get_group_id(0) * get_local_size(0) + get_local_id(0)] = 2; })"),
                  1024, values);
  EXPECT_EQ(contents(values), std::vector<int>(1024, 2));
}

INSTANTIATE_TEST_SUITE_P(, Bounds, testing::Values("none", "cuda"), [](const auto& instance) {
  return instance.param == "none" ? "workers" : instance.param;
});

}  // namespace
}  // namespace ceria::test
