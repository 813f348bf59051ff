// The passes of native code, and the loader.
#include "tests/compiler/program.hpp"

#include <cmath>
#include <fstream>

namespace ceria::compiler::test {
namespace {

using testing::ContainsRegex;
using testing::Each;
using testing::ThrowsMessage;

TEST(Flatten, LeavesOnlyKernels) {
  const std::string text = R"(
    __attribute__((noinline)) int inner(int x) { return 3 * x; }
    int outer(int x) { return inner(x); }
    kernel void k(global int* restrict p) { *p = outer(*p); })";
  EXPECT_THAT(ir_after("front-end", text), HasSubstr("@inner"));
  const std::string ir = ir_after("flatten", text);
  EXPECT_THAT(ir, Not(ContainsRegex("@inner|@outer")));
  EXPECT_THAT(ir, HasSubstr("noalias"));
}

TEST(Division, CostsNothingByAConstant) {
  const auto ir = [](const std::string& divisor) {
    return ir_after("division", "kernel void k(global int* p) { *p /= " + divisor + "; }");
  };
  EXPECT_THAT(ir("7"), Not(HasSubstr("select")));
  EXPECT_THAT(ir("p[1]"), HasSubstr("select"));
}

std::string with_volatile_memory(const std::string& body) {
  return "kernel void k(volatile global int* r) { volatile local int s[64];"
         "const int me = get_local_id(0);" +
         body + "}";
}

/// What one group of 32 leaves in `r`.
std::vector<int> run_with_volatile_memory(const std::string& body) {
  std::vector<int> r(32);
  Program(Target::native, with_volatile_memory(body)).run("k", line(32, 32), {r});
  return r;
}

std::string refusal_with_volatile_memory(const std::string& body) {
  return Program(Target::native, with_volatile_memory(body)).kernel("k").native.not_taken;
}

TEST(LockStep, IsNotNeededByOneWorkItem) {
  for (const char* body : {
           "for (int i = 0; i < 9; ++i) s[i] = i; *r = s[3] + s[4];",
           "if (me == 0) { s[0] = 3; s[1] = 4; *r = s[0] + s[1]; }",
           "switch (me) { case 0: s[0] = 3; s[1] = 4; *r = s[0] + s[1]; break; case 1: r[1] = 1; }",
           "if (me != 5) return; s[me] = 3; s[1] = 4; *r = s[5] + s[1];",
           "if (me == 2 && r[1] == 0) s[0] = 7; if (get_local_id(0) == 2) atomic_add(r, s[0]);",
           "if (me == 1 && get_local_id(1) == 0) { s[0] = 3; s[1] = 4; *r = s[0] + s[1]; }",
       }) {
    EXPECT_EQ(run_with_volatile_memory(body)[0], 7) << body;
  }
  for (const char* body : {
           "if (me == 0) s[0] = 1; *r = s[0];",
           "if (me == 0) s[0] = 1; r[me] = 0; if (me == 1) *r = s[0];",
           "if (me == 0) s[0] = 1; if (get_global_id(0) == 0) *r = s[0];",
           "switch (me) { case 0: case 9: s[me] = 1; *r = s[0]; break; case 1: r[1] = 1; }",
           "if (me != 0) { s[me] = 1; *r = s[1]; }",
           "if (me == 0 || r[1] == 0) { s[me] = 1; *r = s[1]; }",
           "if (me == 0) { s[get_local_id(1)] = 1; *r = s[1]; }",
           "if (me == 0) { s[get_local_id(r[1])] = 1; *r = s[1]; }",
           "s[atomic_inc(r)] = 1; r[1] = s[1];",
       }) {
    EXPECT_THAT(refusal_with_volatile_memory(body), HasSubstr("lock step")) << body;
  }
}

TEST(LockStep, IsNotNeededToReadBackALocalElementByTheGlobalId) {
  EXPECT_EQ(run_with_volatile_memory("s[2 * me] = me; r[me] = s[2 * (int)get_global_id(0)];"),
            sequence(32, [](int i) { return i; }));
  for (const char* body : {
           "s[me] = 1; *r = s[(int)get_global_id(1)];",
           "s[me] = 1; *r = s[(int)get_global_id(0) + 1];",
           "r[me] = 1; s[me] = r[(int)get_global_id(0)];",
       }) {
    EXPECT_THAT(refusal_with_volatile_memory(body), HasSubstr("lock step")) << body;
  }
}

TEST(LockStep, IsNotNeededToStoreUntilTheValueStays) {
  const auto count_in = [](const std::string& array, const std::string& middle) {
    return "for (int bin = me % 4; bin < 8; bin += 4) { int marked; do {"
           "marked = (me << 8) + (" +
           array + "[bin] & 255) + 1;" + array + "[bin] = marked; } while (" + array +
           "[bin] != marked); }" + middle + "r[me] = s[me] & 255;";
  };
  const std::string barrier = "barrier(CLK_LOCAL_MEM_FENCE);";
  const std::string clear = "s[me] = 0;";
  EXPECT_EQ(run_with_volatile_memory(clear + barrier + count_in("s", barrier)),
            sequence(32, [](int i) { return i < 8 ? 8 : 0; }));
  for (const std::string& body : {
           clear + count_in("s", barrier),
           clear + barrier + count_in("s", ""),
           clear + barrier + count_in("r", barrier),
           std::string("do { s[0] = me; } while (s[0] == me);"),
           std::string("do { s[0] = me; } while (s[1] != me);"),
       }) {
    EXPECT_NE(refusal_with_volatile_memory(body), "") << body;
  }
}

TEST(Denormals, AreZeroOnlyOnRequestAndOnlyInTheKernel) {
  Request request = request_for(R"(
    kernel void k(global float* a, global double* b, global half* h) {
      const size_t i = get_global_id(0);
      a[i] *= i % 2 == 0 ? 0x1p-8f : 0x1p8f;
      b[i] /= 256;
      vstore_half(2 * vload_half(i, h), i, h);
    })");
  for (request.cpu_level = 1; request.cpu_level <= host_cpu_level(); ++request.cpu_level) {
    for (const bool flush : {false, true}) {
      request.options.assign(flush ? 1 : 0, "-cl-denorms-are-zero");
      auto a = sequence(40, [](int i) { return i % 2 == 0 ? 0x1p-122F : 0x1p-130F; });
      std::vector b(40, 0x1p-1020);
      std::vector<std::uint16_t> halves(40, 3);
      Program(Target::native, request).run("k", line(40, 20), {a, b, halves});
      const volatile float tiny = 0x1p-130F;
      ASSERT_GT(tiny * 2, 0);
      EXPECT_EQ(a, sequence(40, [&](int i) {
                  return flush ? 0 : i % 2 == 0 ? 0x1p-130F : 0x1p-122F;
                }));
      EXPECT_THAT(b, Each(flush ? 0 : 0x1p-1028));
      EXPECT_THAT(halves, Each(6));
    }
  }
}

TEST(ItemLoops, AreVectorisedWithoutGathers) {
  for (const char* body : {
           "a[i] = b[i] + 2 * a[i];",
           "if (i > 0 && i < n) a[i] = b[i - 1] + b[i + 1];",
           "a[(uint)get_global_id(1) * n + i] = b[i] * b[0];",
           "float x = b[i]; barrier(0); a[i] = x * a[i];",
           "if (i >= n) return; float x = b[i]; barrier(0); a[i] = x * a[i];",
           "float x = 0; for (int j = 0; j < n; ++j) { x += b[j * n + i]; barrier(0); } a[i] = x;",
       }) {
    const std::string ir = ir_after(
        "vectorise", std::string("kernel void k(global float* a, global const float* b, int n) {"
                                 "int i = get_global_id(0);") +
                         body + "}");
    EXPECT_THAT(ir, ContainsRegex("(fadd|fmul|call) <8 x float>( %| @llvm.fma)")) << body;
    EXPECT_THAT(ir, Not(ContainsRegex("gather|scatter"))) << body;
  }
}

TEST(Indices, BecomeExtendedIntsAgain) {
  const std::string text = R"(
    kernel void k(global int* a, global const int* b) {
      const int i = get_global_id(0);
      a[i] = b[3 * i - 5] + b[i + 1];
    })";
  EXPECT_THAT(ir_after("indices", text), Not(HasSubstr("ashr")));
  auto b = sequence(300, [](int i) { return i; });
  std::vector<int> a(100);
  Program(Target::native, text).run("k", {1, {98, 1, 1}, {40, 1, 1}, {2, 0, 0}}, {a, b});
  EXPECT_EQ(a, sequence(100, [](int i) { return i < 2 ? 0 : 4 * i - 4; }));
}

TEST(ItemLoops, StoreOnlyWhatCannotBeWorkedOutAgain) {
  const auto item_bytes = [](const std::string& value) {
    return Program(Target::native,
                   "kernel void k(global int* a, constant int* b, int n) {"
                   "int x = " +
                       value + "; a[x] = 0; barrier(0); a[x + 1] = 1; }")
        .kernel("k")
        .native.item_bytes;
  };
  EXPECT_EQ(item_bytes("get_global_id(0) * n + get_local_id(1)"), 0U);
  EXPECT_EQ(item_bytes("b[n] + get_global_id(0)"), 0U);
  EXPECT_THAT(item_bytes("b[get_global_id(0)]"), testing::AnyOf(4U, 8U));  // index or address
}

TEST(ItemLoops, KeepTheOrderWithinAWorkItemWhenBuffersAreOne) {
  const Program program(Target::native, R"(
    kernel void k(global int* out, global const int* in) {
      const size_t i = 2 * get_global_id(0);
      out[i] = in[i + 1] + 1;
      out[i + 1] = in[i] * 2;
    })");
  auto data = sequence(256, [](int i) { return i; });
  program.run("k", line(128, 64), {data, data});
  EXPECT_EQ(data, sequence(256, [](int i) { return i % 2 == 0 ? i + 2 : 2 * i + 2; }));
}

TEST(ItemLoops, LockOnlyGlobalAtomics) {
  const std::string ir = ir_after("item-loops", R"(
    kernel void k(global int* a, local int* b) { atomic_max(a, atomic_inc(b + a[1])); })");
  EXPECT_THAT(ir, HasSubstr("atomicrmw max"));
  EXPECT_THAT(ir, Not(ContainsRegex("atomicrmw add|parallel_accesses")));
}

TEST(FullMasks, NeedNoMask) {
  const std::string text =
      "kernel void k(global float* a, int n) { int i = get_global_id(0); if (i % 100 < n) a[i] = "
      "n; }";
  EXPECT_THAT(ir_after("vector-maths", text), Not(HasSubstr("store <8 x float>")));
  EXPECT_THAT(ir_after("full-masks", text), HasSubstr("store <8 x float>"));
  EXPECT_THAT(ir_after("full-masks", text), HasSubstr("call void @llvm.masked.store"));
}

TEST(ItemNotes, RestrictInAHelperSaysNothingOfOtherCalls) {
  const std::string text = R"(
    void copy(global int* restrict to, global int* restrict from) { to[0] = from[1]; }
    kernel void k(global int* a, int n) { for (int i = 0; i < n; ++i) copy(a + a[i], a + i); })";
  EXPECT_THAT(ir_after("simplify", text), HasSubstr("!alias.scope"));
  EXPECT_THAT(ir_after("item-notes", text), Not(HasSubstr("!alias.scope")));
}

TEST(InnerLoops, AreCutOnlyWhereThatVectorisesWell) {
  const auto is_cut = [](const std::string& loop) {
    const std::string ir = ir_after("inner-loops",
                                    "kernel void k(global float* a, global const float* b, int n) {"
                                    "int i = get_global_id(0); float x = 0;" +
                                        loop + " a[i] = x; }");
    const char* barrier = "call void @__ceria_barrier";
    const std::string unchecked = ir.substr(0, ir.find("@kernel.1("));
    return unchecked.find(barrier) != unchecked.rfind(barrier);
  };
  EXPECT_TRUE(is_cut("for (int j = 0; j < n; ++j) x += b[j] * b[j * n + i];"));
  EXPECT_TRUE(is_cut("if (i >= n) return; for (int j = 0; j < n; ++j) x += b[j] * i;"));
  EXPECT_FALSE(is_cut("for (int j = 0; j < n; ++j) x += b[i * n + j];"));
  EXPECT_FALSE(
      is_cut("float big[4096]; big[n] = 1; x = big[i];"
             "for (int j = 0; j < n; ++j) x += b[j] * i;"));
  EXPECT_FALSE(is_cut("for (int j = 0; j < i; ++j) x += b[j];"));
  EXPECT_FALSE(is_cut("if (i < n) { for (int j = 0; j < n; ++j) x += b[j] * i; } barrier(0);"));
}

TEST(InnerLoops, GiveTheSameSumsUnderAGuard) {
  const std::string text = R"(
    kernel void k(global const float4* bodies, global float* out, int n) {
      const int i = get_global_id(1) * get_global_size(0) + get_global_id(0);
      if (i % 50 < 3 || i >= n) return;
      const float4 own = bodies[i];
      float4 sum = 0;
      for (int round = 0; round < n % 4; ++round) {
        for (int j = round; j < n; ++j) sum += fabs(bodies[j] - own);
      }
      out[i] = sum.x + sum.w;
    })";
  EXPECT_THAT(ir_after("vectorise", text), HasSubstr("fabs.v8f32"));
  const int n = 203;
  auto bodies = sequence(4 * n, [](int i) { return static_cast<float>(i % 11); });
  const auto wanted = sequence(300, [&](int i) {
    float sum = 0;
    for (int round = 0; round < 3 && i < n; ++round) {
      for (int j = round; j < n; ++j) {
        sum += std::abs(bodies[4 * j] - bodies[4 * i]) +
               std::abs(bodies[4 * j + 3] - bodies[4 * i + 3]);
      }
    }
    return i % 50 < 3 || i >= n ? -1 : sum;
  });
  const Program program(Target::native, text);
  for (const std::uint64_t width : {1, 2, 37, 100}) {
    std::vector<float> out(300, -1);
    program.run("k", {2, {100, 3, 1}, {width, 2, 1}}, {bodies, out, n});
    EXPECT_EQ(out, wanted) << width;
  }
}

TEST(VectorMaths, GivesAWorkItemTheSameResultInAnyGroupAtEachLevel) {
  Request request = request_for(R"(
    kernel void k(global float* a, global double* b) {
      const size_t i = get_global_id(0);
      a[i] = exp(sin(i * 0.37f)) + pow(log(i + 2.0f), 1.7f) * i;
      b[i] = exp(sin(i * 0.37)) + pow(log(i + 2.0), 1.7) * i;
    })");
  request.print_after = "vectorise";
  for (request.cpu_level = 1; request.cpu_level <= host_cpu_level(); ++request.cpu_level) {
    const Program program(Target::native, request);
    EXPECT_THAT(program.result().ir, ContainsRegex("call <[0-9]+ x float> @__ceria_vector_expf"));
    std::array<std::vector<float>, 2> a{std::vector<float>(999), std::vector<float>(999)};
    std::array<std::vector<double>, 2> b{std::vector<double>(999), std::vector<double>(999)};
    program.run("k", line(999, 1), {a[0], b[0]});
    program.run("k", line(999, 200), {a[1], b[1]});
    EXPECT_EQ(a[0], a[1]);
    EXPECT_EQ(b[0], b[1]);
    EXPECT_NEAR(b[0][1], std::exp(std::sin(0.37)) + std::pow(std::log(3.0), 1.7), 1e-14);
  }
}

TEST(Alignment, VectorsMayLieAtAnyElement) {
  const Program program(Target::native, R"(
    typedef struct { float16 v[2]; } Pair;
    kernel void k(global Pair* p) { p[1] = p[0]; p[2].v[0] = p[0].v[0] + p[0].v[1]; })");
  auto data = sequence(100, [](int i) { return static_cast<float>(i); });
  float* const start = data.data() + 1;
  const std::array<const void*, 1> arguments{&start};
  const Grid grid;
  NativeCode(program.result().image)
      .entry(program.kernel("k").native)(&grid, arguments.data(), 0, 1, nullptr, nullptr);
  EXPECT_EQ(start[32], 1);
  EXPECT_EQ(start[64], 1 + 17);
}

std::string with_private_array(const std::string& elements, const std::string& middle) {
  return "kernel void k(global int* out, long n) { int big[" + elements +
         "]; const int i = get_global_id(0);"
         "for (long j = 0; j < n; j += 1 << 12) big[j] = i + j;" +
         middle + "out[i] = big[out[i]] - i; }";
}

TEST(GroupMemory, HugePrivateArraysGiveAValue) {
  for (const char* middle : {"", "barrier(0);"}) {
    std::vector<int> out(32, 3 << 20);
    Program(Target::native, with_private_array("4 << 20", middle))
        .run("k", line(32, middle[0] != 0 ? 2 : 16), {out, 4L << 20});
    EXPECT_THAT(out, Each(3 << 20));
  }
}

TEST(GroupMemory, ArraysBeyondAllMemoryGiveAnError) {
  std::vector<int> out(1024);
  const auto run = [&](const std::string& elements, const std::string& middle) {
    return [=, &out] {
      Program(Target::native, with_private_array(elements, middle))
          .run("k", line(1024, 1024), {out, 1L});
    };
  };
  EXPECT_THAT(run("1L << 45", ""), ThrowsMessage<std::runtime_error>(HasSubstr("cannot get")));
  EXPECT_THAT(run("1L << 40", "barrier(0);"),
              ThrowsMessage<std::runtime_error>(HasSubstr("private variables")));
  EXPECT_THAT(run("1L << 50", ""),
              ThrowsMessage<std::runtime_error>(HasSubstr("k.cl:1: the arrays of k fit in no")));
}

TEST(Loader, RunsCodeFromMemoryThatIsNeitherAFileNorWritable) {
  const Result result = compile(request_for("kernel void k(void) {}"));
  const NativeCode code(result.image);
  const auto address = reinterpret_cast<std::uintptr_t>(code.entry(result.kernels.at(0).native));
  std::ifstream maps("/proc/self/maps");
  std::string mapping;
  for (std::string text; std::getline(maps, text);) {
    mapping = std::stoull(text, nullptr, 16) <= address ? text : mapping;
  }
  EXPECT_THAT(mapping, ContainsRegex("r-xp 0+ 00:00 0 *$"));
}

TEST(Loader, RefusesWhatItCannotRun) {
  const Result result = compile(request_for("kernel void k(global float* p) { *p = exp(*p); }"));
  const auto refusal = [&](auto damage) {
    Image image = result.image;
    damage(image);
    try {
      const NativeCode code(image);
    } catch (const std::runtime_error& error) {
      return std::string(error.what());
    }
    return std::string("loaded");
  };
  EXPECT_THAT(refusal([](Image& image) { image.cpu_level = 5; }), HasSubstr("level 5"));
  EXPECT_THAT(refusal([](Image& image) { image.imports.at(0).symbol = "gone"; }),
              HasSubstr("gone"));
  EXPECT_THAT(refusal([](Image& image) { image.bytes.pop_back(); }), HasSubstr("damaged"));
  EXPECT_THROW(Scratch().reserve({}, {3, {}, {1 << 22, 1 << 21, 1 << 21}}, 0), std::runtime_error);
}

}  // namespace
}  // namespace ceria::compiler::test
