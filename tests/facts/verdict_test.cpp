// What the judge must be able to tell of common kernels.
#include "tests/facts/example.hpp"

#include <gtest/gtest.h>

namespace ceria::generated {
namespace {

/// That the bands of a stencil's input are its rows, with one more on either side.
void expect_one_row_of_halo(const detail::Verdict::Use& use, std::int64_t row) {
  std::int64_t first = 0;
  std::int64_t end = 0;
  for (const detail::Band& band : use.bands) {
    EXPECT_EQ(band.stride, row);
    EXPECT_FALSE(band.writes);
    first = std::min(first, band.first);
    end = std::max(end, band.end);
  }
  EXPECT_EQ(first / row - (first % row != 0), -1);
  EXPECT_EQ((end + row - 1) / row, 2);
}

TEST(Verdict, ProvesSaxpyOrNamesTheWorkItemThatLeaves) {
  const Example saxpy(R"(kernel void k(global float* y, global const float* x, float a) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
  })");
  EXPECT_TRUE(saxpy.proves({{1000}, {1000, 1000}}));
  EXPECT_FALSE(saxpy.overwrites({{1000}, {1000, 1000}}));
  const detail::Violation violation = saxpy({{1000}, {1000, 999}}).violation.value();
  EXPECT_EQ(violation.offset, 999 * 4);
  EXPECT_EQ(violation.work_item, (Extent{999, 0, 0}));
}

TEST(Verdict, UsesAGuard) {
  const Example scale(R"(kernel void k(global float* y, global const float* x, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] = 2 * x[i];
  })");
  EXPECT_TRUE(scale.overwrites({{1024}, {1000, 1000}, {{"n", {1000}}}}));
  EXPECT_FALSE(scale.overwrites({{1024}, {1001, 1000}, {{"n", {1000}}}}));
  EXPECT_TRUE(scale({{1024}, {1000, 1000}, {{"n", {1001}}}}).violation);
  EXPECT_TRUE(scale.proves({{1000}, {1000, 1000}}));
  const detail::Verdict open = scale({{1024}, {1000, 1000}});
  EXPECT_EQ(open.checks, detail::Checks::all);
  EXPECT_FALSE(open.violation);
  EXPECT_FALSE(open.uses[0].overwritten);
}

Example stencil_of(const std::string& body) {
  return Example(R"(kernel void k(global float* out, global const float* in, int w, int h) {
    int x = get_global_id(0), y = get_global_id(1), i = y * w + x;)" +
                 body + "}");
}

Launch stencil_launch() { return {{112, 64}, {6000, 6000}, {{"w", {100}}, {"h", {60}}}}; }

TEST(Verdict, FollowsAStencilWithAGuard) {
  const detail::Verdict verdict = stencil_of(R"(
    if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
    out[i] = in[i - 1] + in[i + 1] + in[i - w] + in[i + w];)")(stencil_launch());
  EXPECT_EQ(verdict.checks, detail::Checks::none);
  EXPECT_FALSE(verdict.uses[0].overwritten);
  expect_one_row_of_halo(verdict.uses[1], 400);
}

TEST(Verdict, FollowsAStencilWithClamps) {
  for (const char* sum : {
           R"(out[i] = in[y * w + max(x - 1, 0)] + in[y * w + min(x + 1, w - 1)] +
                       in[max(y - 1, 0) * w + x] + in[min(y + 1, h - 1) * w + x];)",
           R"(out[i] = in[clamp(y - 1, 0, h - 1) * w + x] + in[clamp(y + 1, 0, h - 1) * w + x];)",
           R"(out[i] = in[y > 0 ? i - w : i] + (y < h - 1 ? in[i + w] : 0);)",
           R"(float sum = 0;
              for (int dy = -1; dy <= 1; ++dy)
                for (int dx = -1; dx <= 1; ++dx)
                  sum += in[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)];
              out[i] = sum;)"}) {
    SCOPED_TRACE(sum);
    const detail::Verdict verdict =
        stencil_of(std::string("if (x >= w || y >= h) return;") + sum)(stencil_launch());
    EXPECT_EQ(verdict.checks, detail::Checks::none);
    EXPECT_TRUE(verdict.uses[0].overwritten);
    expect_one_row_of_halo(verdict.uses[1], 400);
  }
}

TEST(Verdict, SeesThatTheBorderAndTheInsideAreAll) {
  for (const char* border : {"x == 0 || y == 0 || x == w - 1 || y == h - 1",
                             "!(x > 0 && y > 0 && x < w - 1 && y < h - 1)"}) {
    SCOPED_TRACE(border);
    const detail::Verdict verdict =
        stencil_of(std::string("if (x >= w || y >= h) return; if (") + border + R"()
          out[i] = in[i];
        else
          out[y * w + x] = in[i - 1] + in[i + 1] + in[i - w] + in[i + w];)")(stencil_launch());
    EXPECT_EQ(verdict.checks, detail::Checks::none);
    EXPECT_TRUE(verdict.uses[0].overwritten);
    expect_one_row_of_halo(verdict.uses[1], 400);
  }
}

TEST(Verdict, ProvesPeriodicNeighbours) {
  EXPECT_TRUE(stencil_of(R"(if (x < w && y < h)
    out[i] = in[(y + h - 1) % h * w + (x + 1) % w];)")
                  .overwrites(stencil_launch()));
}

TEST(Verdict, FollowsAFlattenedIndex) {
  const auto flattened = [](const std::string& statement) {
    return Example(R"(kernel void k(global float* out, global const float* in, int w, int h) {
      int i = get_global_id(0), y = i / w, x = i % w;
      if (i >= w * h) return;)" +
                   statement + "}");
  };
  const Launch launch{{6016}, {6000, 6000}, {{"w", {100}}, {"h", {60}}}};
  EXPECT_TRUE(flattened("out[y * w + x] = in[x * h + y];").overwrites(launch));
  EXPECT_TRUE(flattened("out[i] = in[(i - y * w) * h + y];").overwrites(launch));
  EXPECT_TRUE(flattened(R"(if (x > 0 && y > 0 && x < w - 1 && y < h - 1)
    out[i] = in[i - w - 1] + in[i + w + 1];)")
                  .proves(launch));
}

TEST(Verdict, FollowsAGridStrideLoop) {
  for (const char* text : {
           R"(kernel void k(global float* y, int n) {
                for (int i = get_global_id(0); i < n; i += get_global_size(0)) y[i] = 1;
              })",
           R"(__global__ void k(float* y, int n) {
                int first = blockIdx.x * blockDim.x + threadIdx.x;
                for (int i = first; i < n; i += blockDim.x * gridDim.x) y[i] = 1;
              })"}) {
    SCOPED_TRACE(text);
    const Example fill(text);
    EXPECT_TRUE(fill.overwrites({{256}, {1024}, {{"n", {1024}}}}));
    EXPECT_TRUE(fill.overwrites({{256}, {1000}, {{"n", {1000}}}}));
    EXPECT_TRUE(fill.overwrites({{256}, {1000}, {{"n", {1000}}}, {64, 1, 1}}));
    EXPECT_FALSE(fill.overwrites({{256}, {1001}, {{"n", {1000}}}}));
    EXPECT_TRUE(fill({{256}, {999}, {{"n", {1000}}}}).violation);
  }
}

TEST(Verdict, ProvesATiledProduct) {
  const Example product(R"(
    kernel void k(global float* c, global const float* a, global const float* b, int n) {
      local float as[16][16], bs[16][16];
      int tx = get_local_id(0), ty = get_local_id(1);
      int col = get_group_id(0) * 16 + tx, row = get_group_id(1) * 16 + ty;
      float sum = 0;
      for (int t = 0; t < (n + 15) / 16; ++t) {
        as[ty][tx] = row < n && t * 16 + tx < n ? a[row * n + t * 16 + tx] : 0;
        bs[ty][tx] = col < n && t * 16 + ty < n ? b[(t * 16 + ty) * n + col] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < 16; ++j) sum += as[ty][j] * bs[j][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
      }
      if (row < n && col < n) c[row * n + col] = sum;
    })");
  EXPECT_TRUE(product.overwrites({{128, 128}, {16384, 16384, 16384}, {{"n", {128}}}, {16, 16, 1}}));
  EXPECT_TRUE(product.overwrites({{112, 112}, {10000, 10000, 10000}, {{"n", {100}}}, {16, 16, 1}}));
  EXPECT_TRUE(product({{128, 128}, {16384, 16384, 16384}, {{"n", {128}}}, {32, 32, 1}}).violation);
}

TEST(Verdict, ProvesATreeReduction) {
  const Example reduce(R"(
    kernel void k(global float* sums, global const float* x, local float* part, int n) {
      int i = get_global_id(0), own = get_local_id(0);
      part[own] = i < n ? x[i] : 0;
      for (int s = get_local_size(0) / 2; s > 0; s >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < s) part[own] += part[own + s];
      }
      if (own == 0) sums[get_group_id(0)] = part[0];
    })");
  EXPECT_TRUE(reduce.proves({{1024}, {16, 1000, 64}, {{"n", {1000}}}, {64, 1, 1}}));
  EXPECT_TRUE(reduce({{1024}, {16, 1000, 63}, {{"n", {1000}}}, {64, 1, 1}}).violation);
  EXPECT_FALSE(reduce.proves({{1024}, {15, 1000, 64}, {{"n", {1000}}}, {64, 1, 1}}));
}

TEST(Verdict, NeedsNoGroupSizeForCudasIndex) {
  for (const std::string type : {"int", "unsigned", "size_t"}) {
    SCOPED_TRACE(type);
    const Example fill("__global__ void k(float* y, int n) { " + type +
                       " i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] = 1; }");
    const Launch launch{{1 << 20}, {1'000'000}, {{"n", {1'000'000}}}};
    EXPECT_TRUE(fill.overwrites(launch));
    EXPECT_EQ(fill(launch).uses[0].bands.at(0).stride, 4);
  }
}

TEST(Verdict, ReadsTheFieldsOfAStructArgument) {
  const Example fill(R"(typedef struct { float scale; int w, h; } Shape;
    kernel void k(global float* out, Shape shape) {
      int x = get_global_id(0), y = get_global_id(1);
      if (x < shape.w && y < shape.h) out[y * shape.w + x] = shape.scale;
    })");
  EXPECT_TRUE(fill.overwrites({{16, 16}, {70}, {{"shape", {0, 10, 7}}}}));
  EXPECT_TRUE(fill({{16, 16}, {70}, {{"shape", {0, 10, 8}}}}).violation);
}

TEST(Verdict, SeesVectorsAndStructsOverwritten) {
  const auto overwrites = [](const std::string& type, const std::string& body, std::uint64_t size) {
    return Example("typedef struct { float a, b; int c; } S; kernel void k(global " + type +
                   "* out) { int i = get_global_id(0); " + body + " }")
        .overwrites({{100}, {size}});
  };
  EXPECT_TRUE(overwrites("float3", "out[i] = (float3)(i, 1, 2);", 100));
  EXPECT_TRUE(overwrites("float", "vstore3((float3)(i, 1, 2), i, out);", 300));
  EXPECT_TRUE(overwrites("S", "S s = {1, 2, i}; out[i] = s;", 100));
  EXPECT_TRUE(overwrites("S", "out[i].a = 1; out[i].b = 2; out[i].c = i;", 100));
  EXPECT_FALSE(overwrites("S", "out[i].a = 1; out[i].c = i;", 100));
}

TEST(Verdict, ChecksOnlyTheIndirectAccessOfAGather) {
  const detail::Verdict verdict = Example(R"(
    kernel void k(global float* out, global const float* in, global const int* at) {
      out[get_global_id(0)] = in[at[get_global_id(0)]];
    })")({{100}, {100, 50, 100}});
  EXPECT_EQ(verdict.checks, detail::Checks::indirect);
  EXPECT_TRUE(verdict.uses[0].overwritten);
}

}  // namespace
}  // namespace ceria::generated
