// Kernel files as CPU implementations.

#include "tests/workers/workers.hpp"

#include <cfenv>
#include <climits>
#include <cmath>

namespace ceria::test {
namespace {

TEST_F(Workers, RunEachIndexOfAnyRangeOnce) {
  const Kernel from_opencl = manager.register_source(R"(
    kernel void k(global uint* v, uint width, uint height) {
      const size_t at = (get_global_id(2) * height + get_global_id(1)) * width + get_global_id(0);
      v[at] += at + 1;
    })",
                                                     "k");
  // It has no guard, so whole blocks must fit the range.
  const Kernel from_cuda = manager.register_source(R"(
    __global__ void k(unsigned* v, unsigned width, unsigned height) {
      const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
      const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
      const unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
      const unsigned at = (z * height + y) * width + x;
      v[at] += at + 1;
    })",
                                                   "k");
  for (const Kernel& kernel : {from_opencl, from_cuda}) {
    for (const Range& range :
         {Range{0}, Range{1}, Range{17}, Range{100003}, Range{1 << 20}, Range{3, 1009},
          Range{1000, 7}, Range{5, 33, 61}, Range{1, 1, 999}}) {
      const auto cells = manager.allocate<unsigned>(range.count() + 1024);
      manager.iterate(kernel, range, inout(cells.slice(0, range.count())), range[0], range[1]);
      std::vector<unsigned> expected(cells.size());
      std::iota(expected.begin(), expected.end() - 1024, 1U);
      ASSERT_EQ(contents(cells), expected) << range[0] << " x " << range[1] << " x " << range[2];
    }
  }
  EXPECT_EQ(manager.stats().bytes_uploaded, 0U);
}

TEST_F(Workers, GiveAKernelTheWholeRangeAndItsGroups) {
  const Kernel kernel = manager.register_source(R"(
    kernel void k(global uint* v) {
      if (get_global_id(0) == 47 && get_global_id(1) == 9) {
        vstore8((uint8)(get_work_dim(), get_global_size(0), get_global_size(1), get_local_size(0),
                        get_num_groups(0), get_group_id(1), get_local_id(0), get_local_id(1)), 0, v);
      }
    })",
                                                "k");
  const auto seen = manager.allocate<unsigned>(8);
  manager.create_task(kernel).group_size({8, 2}).iterate({48, 10}, out(seen));
  EXPECT_EQ(contents(seen), (std::vector<unsigned>{2, 48, 10, 8, 6, 4, 7, 1}));
}

TEST_F(Workers, ConvertAndPassEveryKindOfArgument) {
  struct Pair {
    char small;
    double large;
  };
  const Kernel kernel = manager.register_source(R"(
    typedef struct { char small; double large; } Pair;
    kernel void k(global void* to, short number, float4 four, Pair pair, constant float* table,
                  local int* first, local double2* second, float later) {
      first[0] = number;
      second[1] = pair.large;
      barrier(CLK_LOCAL_MEM_FENCE);
      *(global double*)to = first[0] + four.w + pair.small + second[1].y + table[2] + later;
    })",
                                                "k");
  const std::vector<float> table{0, 0, 10000};
  const auto sum = manager.allocate<double>(1);
  manager.spawn(kernel, out(sum), 1L, std::array{0.F, 0.F, 0.F, 10.F}, Pair{100, 1000},
                in(manager.wrap(table)), local<int>(3), local<double>(4), Param<float>(0.5F));
  EXPECT_EQ(sum.read()[0], 11111.5);
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, {"parameter number", "cannot hold 70000"}, [&] {
        manager.spawn(kernel, out(sum), 70000, std::array<float, 4>{}, Pair{},
                      in(manager.wrap(table)), local<int>(3), local<double>(4), 0.F);
      }));
}

TEST_F(Workers, TakeVectorsAtAnyOffset) {
  const Kernel kernel = manager.register_source(
      "kernel void k(global float16* v) { v[get_global_id(0)] += 1.f; }", "k");
  std::vector<float> values(16 * 100 + 1);
  manager.iterate(kernel, 100, inout(manager.wrap(values).slice(1, 1600)));
  manager.wait();
  EXPECT_EQ(std::reduce(values.begin(), values.end()), 1600);
  EXPECT_EQ(values[0], 0);
}

TEST_F(Workers, RunGroupsWithBarriersInBothLanguages) {
  const Kernel from_opencl = manager.register_source(R"(
    kernel void k(global int* v, local int* room) {
      const uint me = get_local_id(0);
      room[me] = v[get_global_id(0)];
      barrier(CLK_LOCAL_MEM_FENCE);
      v[get_global_id(0)] = room[get_local_size(0) - 1 - me];
    })",
                                                     "k");
  const Kernel from_cuda = manager.register_source(R"(
    namespace turn { template <class T> __global__ void k(T* v) {
      extern __shared__ int room[];
      room[threadIdx.x] = v[blockIdx.x * blockDim.x + threadIdx.x];
      __syncthreads();
      v[blockIdx.x * blockDim.x + threadIdx.x] = room[blockDim.x - 1 - threadIdx.x];
    } })",
                                                   "turn::k<int>");
  for (const Kernel& kernel : {from_opencl, from_cuda}) {
    std::vector<int> values = counting<int>(96 * 500);
    manager.create_task(kernel).group_size(96).iterate(values.size(), inout(manager.wrap(values)),
                                                       local<int>(96));
    manager.wait();
    for (std::size_t index = 0; index < values.size(); ++index) {
      ASSERT_EQ(values[index], index / 96 * 96 + 95 - index % 96);
    }
  }
}

TEST_F(Workers, KeepEachLanguagesRuleForAGroupThatDoesNotDivide) {
  const auto count = manager.allocate<int>(1);
  const auto run = [&](const char* text) {
    manager.create_task(manager.register_source(text, "k"))
        .group_size(64)
        .iterate(100, inout(count));
  };
  run("__global__ void k(int* n) { atomicAdd(n, blockDim.x / 64); }");
  run("__global__ void k(int* n) { atomicAdd(n, 1000); }");
  EXPECT_EQ(count.read()[0], 128128);
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"does not divide"},
                         [&] { run("kernel void k(global int* n) { atomic_inc(n); }"); }));
}

TEST_F(Workers, KeepToAKernelsOwnLimitsOnItsGroup) {
  const auto size = manager.allocate<int>(1);
  manager.iterate(manager.register_source(R"(
    __attribute__((reqd_work_group_size(24, 1, 1)))
    kernel void k(global int* size) { *size = get_local_size(0); })",
                                          "k"),
                  24, out(size));
  EXPECT_EQ(size.read()[0], 24);
  const Kernel bounded = manager.register_source(
      "__global__ void __launch_bounds__(64) k(int* size) { atomicMax(size, (int)blockDim.x); }",
      "k");
  manager.iterate(bounded, 1024, inout(size));
  EXPECT_EQ(size.read()[0], 64);
  EXPECT_TRUE(fails_with(ErrorCode::limit_exceeded, {"workers", "128", "64"}, [&] {
    manager.create_task(bounded).group_size(128).iterate(1024, inout(size));
  }));
}

TEST_F(Workers, NameCudaKernelsAsOnAGpu) {
  const std::string text = R"(
    namespace outer { extern "C" __global__ void plain(int* r) { *r = 1; } }
    namespace outer { namespace { __global__ void hidden(int* r) { *r = 2; } } }
    __global__ void twice(int* r) { *r = 3; }
    __global__ void twice(const float* unused, int r) {})";
  EXPECT_EQ(answer_of(manager, manager.register_source(text, "plain")), 1);
  EXPECT_EQ(answer_of(manager, manager.register_source(text, "outer::hidden")), 2);
  EXPECT_EQ(answer_of(manager, manager.register_source(text, "twice(int*)")), 3);
  EXPECT_TRUE(fails_with(ErrorCode::not_found, {"twice(float const*, int)"},
                         [&] { manager.register_source(text, "twice"); }));
}

TEST_F(Workers, RunPiecesWithHalos) {
  const Kernel kernel = manager.register_source(R"(
    kernel void k(global const int* from, global int* to, uint size, uint front, uint back, uint first) {
      const size_t at = front + get_global_id(0);
      to[get_global_id(0)] = from[at + 1 < front + size + back ? at + 1 : at] + first + get_global_id(0);
    })",
                                                "k");
  const std::vector<int> from = counting<int>(300001);
  const auto to = manager.allocate<int>(from.size());
  manager.iterate(kernel, from.size(), split(in(manager.wrap(from)), {.halo = 1}),
                  split(discard(to)), piece_size, piece_halo_front, piece_halo_back, piece_offset);
  const std::vector<int> result = contents(to);
  for (std::size_t index = 0; index < from.size(); ++index) {
    ASSERT_EQ(result[index], std::min(index + 1, from.size() - 1) + index);
  }
}

TEST_F(Workers, ReduceInBothLanguages) {
  const Kernel from_opencl = manager.register_source(R"(
    #include <ceria/reduce.h>
    kernel void k(ulong n, global const float* v, global double* sum, global float* least,
                  global long* most) {
      const size_t at = get_global_id(0);
      CERIA_SUM(double, sum, v[at]);
      CERIA_MINIMUM(float, least, at % 3 == 0 ? NAN : v[at]);
      CERIA_MAXIMUM(long, most, -(long)v[at] - 5);
    })",
                                                     "k");
  const Kernel from_cuda = manager.register_source(R"(
    #include <ceria/reduce.h>
    __global__ void k(size_t n, const float* v, double* sum, float* least, long long* most) {
      const size_t at = blockIdx.x * blockDim.x + threadIdx.x;
      if (at >= n) return;
      CERIA_SUM(double, sum, v[at]);
      CERIA_MINIMUM(float, least, at % 3 == 0 ? NAN : v[at]);
      CERIA_MAXIMUM(long long, most, -(long long)v[at] - 5);
    })",
                                                   "k");
  for (const Kernel& kernel : {from_opencl, from_cuda}) {
    for (const std::size_t count : {2, 37, 1009, 250 * 401, 1 << 20}) {
      const std::vector<float> values = counting<float>(count);
      std::vector<double> total{7};
      std::vector<float> least{99};
      std::vector<std::int64_t> most{-99};
      // The groups of all workers share what is passed with `inout`.
      manager.iterate(kernel, count, count, in(manager.wrap(values)), inout(manager.wrap(total)),
                      reduce(manager.wrap(least), minimum), reduce(manager.wrap(most), maximum));
      manager.wait();
      EXPECT_EQ(total[0], 7 + 0.5 * count * (count - 1));
      EXPECT_EQ(least[0], 1);
      EXPECT_EQ(most[0], -5);
    }
  }
}

TEST_F(Workers, KeepTheLanguagesArithmeticInAnyModeOfTheSubmitter) {
  const Kernel kernel = manager.register_source(
      "kernel void k(global float* v) { v[0] = 1 / v[0]; v[1] = 1 + v[1]; }", "k");
  std::vector<float> values{0, 1e-20F};
  std::fesetround(FE_UPWARD);
  feenableexcept(FE_DIVBYZERO);
  manager.spawn(kernel, inout(manager.wrap(values)));
  std::fesetenv(FE_DFL_ENV);
  manager.wait();
  EXPECT_EQ(values, (std::vector<float>{INFINITY, 1}));
}

TEST_F(Workers, RefuseDynamicSharedMemoryWithoutASize) {
  const Kernel kernel = manager.register_source(
      "__global__ void k(int* r) { extern __shared__ int s[]; s[0] = 1; *r = s[*r]; }", "k");
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"extern __shared__", "ceria::local"},
                         [&] { answer_of(manager, kernel); }));
}

TEST_F(Workers, DoAsAGpuDoesWithCudasOwnFunctions) {
  struct Row {
    std::array<int, 12> cells;
  };
  const Kernel kernel = manager.register_source(R"(
    #include <algorithm>
    #include <cassert>
    __device__ int store(int* to, int value) { *to = value; }
    __global__ void k(int (*rows)[12], float x, unsigned long long big) {
      const int all[12]{__float2int_rn(x), __float2int_rz(-x), __float2int_ru(x), __double2int_rd(-x),
                        (int)(x * 1e10f), (int)(unsigned)-x, (int)__fmaf_rn(x, 2, 1), (int)llabs(-7LL),
                        std::clamp((int)x, 5, 9), (int)scalbnf(x, 2), (int)__umul64hi(big, 12),
                        (int)offsetof(float4, z)};
      for (int i = 0; i < 12; ++i) store(&rows[0][i], all[i]);
    })",
                                                "k");
  const auto rows = manager.allocate<Row>(1);
  manager.spawn(kernel, out(rows), 2.5F, 1ULL << 63U);
  EXPECT_EQ(rows.read()[0].cells, (std::array{2, -2, 3, -3, INT_MAX, 0, 6, 7, 5, 10, 6, 8}));
}

TEST_F(Workers, ReplayWithAParam) {
  const Kernel kernel = manager.register_source(
      "kernel void k(global int* v, int step) { v[get_global_id(0)] += step; }", "k");
  const auto values = manager.allocate<int>(50000);
  Param<int> step(1);
  const Graph graph =
      manager.record([&] { manager.iterate(kernel, values.size(), inout(values), step); });
  graph.replay(30);
  step.set(100);
  graph.replay(2);
  EXPECT_EQ(contents(values), std::vector<int>(values.size(), 230));
}

TEST_F(Workers, LeaveTheCpuToAnImplementationOfTheProgramsOwn) {
  Kernel kernel = manager.register_source(answering, "k");
  EXPECT_EQ(answer_of(manager, kernel, Target::cpu), 42);
  EXPECT_EQ(answer_of(manager, kernel, Target::io), 42);
  kernel.add([](std::span<int> result) { result[0] = 7; });
  EXPECT_EQ(answer_of(manager, kernel), 7);
  kernel.add_source(answering, "k");
  EXPECT_EQ(answer_of(manager, kernel), 7);
}

TEST_F(Workers, SurviveADivisionByZeroAndALargePrivateArray) {
  const Kernel kernel = manager.register_source(R"(
    kernel void k(global int* r, int zero) {
      int large[4 << 20];
      for (int i = 0; i < 4 << 20; ++i) large[i] = i;
      *r = large[(4 << 20) - 1 - zero] + 6 / zero;
    })",
                                                "k");
  const auto result = manager.allocate<int>(1);
  manager.spawn(kernel, out(result), 0);
  EXPECT_EQ(result.read()[0], (4 << 20) - 1 + 6);
}

TEST_F(Workers, FollowTypedefsAndMacrosAsTheCompilerDoes) {
  const Kernel kernel = manager.register_source(R"(
    typedef float real;
    kernel void k(global float* r, real x) { *r = x; }
    #define real int)",
                                                "k");
  const auto result = manager.allocate<float>(1);
  manager.spawn(kernel, out(result), 3);
  EXPECT_EQ(result.read()[0], 3);
}

}  // namespace
}  // namespace ceria::test
