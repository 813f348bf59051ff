// Plain CUDA files, as native code.
#include "tests/compiler/program.hpp"

#include <cmath>

namespace ceria::compiler::test {
namespace {

Request cuda_request(const std::string& text, std::vector<std::string> instances = {}) {
  return {.file = "k.cu",
          .language = Language::cuda,
          .embedded = {{"k.cu", text}},
          .instances = std::move(instances),
          .cpu_level = host_cpu_level()};
}

TEST(Cuda, ThreadsShareMemoryAndWaitForEachOther) {
  const Program program(Target::native, cuda_request(R"(
    #include <cuda_runtime.h>
    #include <cstdint>
    __constant__ int weights[] = {1, 10};
    __device__ const int bias[] = {0, 500};
    __device__ int* room() { extern __shared__ int dynamic[]; return dynamic; }
    extern "C" __global__ __launch_bounds__(64) void k(std::int32_t* __restrict__ out, bool flip) {
      __shared__ int own[4][8];
      const dim3 size = blockDim;
      const uint me = threadIdx.y * size.x + threadIdx.x;
      own[threadIdx.y][threadIdx.x] = me;
      room()[me] = blockIdx.x + gridDim.x;
      __syncthreads();
      const int other = flip ? 31 - me : me;
      out[blockIdx.x * 32 + me] = own[other / 8][other % 8] * weights[me % 2] + room()[other] + bias[me / 16];
    })"));
  EXPECT_EQ(program.kernel("k").static_local_memory, 128U);
  std::vector<int> out(96);
  program.run("k", {2, {24, 4, 1}, {8, 4, 1}}, {out, true, Local{128}});
  EXPECT_EQ(out, sequence(96, [](int i) {
              return (31 - i % 32) * (i % 2 != 0 ? 10 : 1) + i / 32 + 3 + i / 16 % 2 * 500;
            }));
}

TEST(Cuda, TemplatesAreNamedAsTheRequestSpellsThem) {
  const Program program(Target::native, cuda_request(R"(
    namespace app {
    struct Twice { template <class T> __device__ T operator()(T x) const { return x + x; } };
    template <class T, int N = 1>
    __global__ void scale(T* p, const float3* q, char c, Twice f) {
      p[threadIdx.x] = [&] { return f(p[threadIdx.x]) * N + q[1].x + c; }();
    }
    __global__ void plain(double2) {}
    })",
                                                     {"app::scale<float>", "app::scale< float,1 >",
                                                      "app::scale<long, 3>"}));
  const std::vector<Parameter>& parameters = program.kernel("app::scale<float>").parameters;
  EXPECT_EQ(parameters.at(0).scalar, detail::Scalar::f32);
  EXPECT_EQ(std::tuple(parameters.at(1).type_name, parameters[1].lanes, parameters[1].size,
                       parameters[1].is_const),
            std::tuple("float3", 3U, 12U, true));
  EXPECT_EQ(parameters.at(2).scalar, detail::Scalar::byte);
  EXPECT_EQ(program.kernel("app::plain").parameters.at(0).size, 16U);

  std::vector<float> q{0, 0, 0, 100, 0, 0};
  std::vector<float> reals{1, 2};
  std::vector<long> integers{1, 2};
  program.run("app::scale< float,1 >", line(2, 2), {reals, q, char{1}, char{}});
  program.run("app::scale<long, 3>", line(2, 2), {integers, q, char{1}, char{}});
  EXPECT_THAT(reals, testing::ElementsAre(103, 105));
  EXPECT_THAT(integers, testing::ElementsAre(107, 113));
}

TEST(Cuda, AtomicsLoseNothing) {
  const Program program(Target::native, cuda_request(R"(
    __global__ void k(unsigned* counts, float* sum, double* wide, long long* least) {
      __shared__ float own;
      if (threadIdx.x == 0) atomicExch(&own, 0.0f);
      __syncthreads();
      atomicAdd(&own, 0.5f);
      atomicAdd(wide, 0.25);
      atomicInc(counts, 9), atomicDec(counts + 1, 9), atomicMax(counts + 2, 3u - threadIdx.x);
      atomicMin(least, 3LL - threadIdx.x);
      __threadfence();
      __syncthreads();
      if (threadIdx.x == 0) atomicAdd(sum, own);
    })"));
  std::vector<unsigned> counts(3);
  std::vector<float> sum(1);
  std::vector<double> wide(1);
  std::vector<long> least(1);
  program.run("k", line(4096, 64), {counts, sum, wide, least});
  EXPECT_THAT(counts, testing::ElementsAre(6, 4, ~0U));
  EXPECT_EQ(std::tuple(sum[0], wide[0], least[0]), std::tuple(2048, 1024, -60));
}

TEST(Cuda, MathsIsThatOfTheHost) {
  const double x = 0.75;
  const std::vector<std::pair<std::string, double>> calls{
      {"expf(x) + __logf(x) + std::sin(x)", std::exp(x) + std::log(x) + std::sin(x)},
      {"sqrt(2) + rsqrtf(x) + cospi(x * 4)", std::sqrt(2) + 1 / std::sqrt(x) - 1},
      {"pow(x, 2) + powf(2, x) + atan2(1, x)", x * x + std::pow(2, x) + std::atan2(1, x)},
      {"sizeof(pow(1.0f, 2)) + sizeof(exp(1.0f)) * 10 + sizeof(min(1.0f, 2.0)) * 100", 844},
      {"min(-1, 2u) + max(3L, -4L) + abs(-5) + abs(-x) + fmaxf(NAN, 1)", 11.75},
      {"fmaf(x, 4, 1) + ldexp(x, 3) + frexp(x * 8, &n) + n + modf(x + 2, &y) + y", 16.5},
      {"(sincos(x, &y, &z), y - z) + lroundf(2.5f)", std::sin(x) - std::cos(x) + 3},
      {"isnan(x) + 2 * isinf(INFINITY * x) + 4 * signbit(-x) + 8 * isfinite(x)", 14},
      {"__popc(7) + __clz(0) + __ffs(8) + __brev(1u << 30) + __umulhi(UINT_MAX, 4)", 44},
      {"__mul24(0xFFFFFF, 3) + __float_as_int(1) - 0x3F800000 + __saturatef(x + 1)", -2},
      {"make_float4(1, 2, 3, x).w + alignof(float4) + alignof(short2) + sizeof(uchar3)", 23.75},
      {"M_PI + __ldg(&x)", std::acos(-1) + x}};
  std::string text = "__global__ void k(double* out, double x) { int n; double y, z;";
  for (const auto& [call, wanted] : calls) {
    text += "*out++ = " + call + ";\n";
  }
  const Program program(Target::native, cuda_request(text + R"(printf("%d %s\n", 3, "ok"); })"));
  std::vector<double> out(calls.size());
  testing::internal::CaptureStdout();
  program.run("k", line(1, 1), {out, x});
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "3 ok\n");
  for (std::size_t i = 0; i < calls.size(); ++i) {
    EXPECT_NEAR(out[i], calls[i].second, 1e-6) << calls[i].first;
  }
}

TEST(Cuda, WhatNeedsAGpuOrTheToolkitIsNotTaken) {
  for (const auto& [text, reason] :
       {std::pair{"__global__ void k(int* p) {\n*p = __shfl_sync(~0u, 1, 0); }",
                  "k.cu:2: use of undeclared identifier '__shfl_sync'"},
        {"#include <cub/cub.cuh>\n", "k.cu:1: 'cub/cub.cuh' file not found"},
        {"__global__ void k(int* p) { *p = warpSize; }", "warpSize"},
        {"__constant__ int c[4]; __global__ void k(int* p) { *p = c[*p]; }", "c is a variable"},
        {"__device__ int d = 1; __global__ void k(int* p) { *p = d; }", "d is a variable"},
        {"__global__ void k(int (*f)()) { f(); }", "a call through a pointer"}}) {
    const Result result = compile(cuda_request(text));
    EXPECT_NE(result.status, Result::Status::failed);
    EXPECT_THAT(result.kernels.empty() ? result.reason : result.kernels[0].native.not_taken,
                HasSubstr(reason));
  }
}

}  // namespace
}  // namespace ceria::compiler::test
