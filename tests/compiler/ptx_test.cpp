// What can be checked of PTX without a GPU.
#include "tests/compiler/builtin_table.hpp"
#include "tests/support/run_program.hpp"

namespace ceria::compiler::test {
namespace {

Result ptx_of(const std::string& text, int capability = 80, const std::string& libdevice = "",
              detail::Checks checks = detail::Checks::none) {
  Result result = compile({.file = "k.cl",
                           .embedded = {{"k.cl", text}},
                           .include_dirs = {CERIA_INCLUDE_DIR},
                           .compute_capability = capability,
                           .checks = checks,
                           .libdevice = libdevice});
  EXPECT_EQ(result.status, Result::Status::compiled) << result.reason;
  return result;
}

const std::string kernel_with_everything = R"(
  constant float first[] = {1, 2, 3}, second[] = {4, 5, 6};
  constant float* constant tables[] = {first, second};
  typedef struct { int list[4]; } Thing;
  kernel __attribute__((reqd_work_group_size(32, 2, 1)))
  void add(global long* out, constant float* weights, local float* room, Thing thing) {
    local float own[32];
    const int i = get_local_id(0);
    own[i] = room[i] = weights[i] * tables[i % 2][thing.list[i % 4]];
    barrier(CLK_LOCAL_MEM_FENCE);
    atom_max(out, (long)(own[31 - i] + room[0]));
    printf("%s %v2hld\n", "at", (int2)i);
  })";

/// One scalar call of each floating-point function.
std::string all_maths() {
  Cases cases = fast_maths_cases();
  for (const Cases& more : {maths_cases("float"), maths_cases("double"), half_cases()}) {
    cases.insert(cases.end(), more.begin(), more.end());
  }
  return source_of(cases, [](std::size_t) { return std::vector{1}; });
}

TEST(Ptx, UsesOnlyWhatEveryDriverLoads) {
  const std::string ptx = ptx_of(kernel_with_everything).ptx;
  EXPECT_THAT(ptx, Not(testing::ContainsRegex("\\.ptr|\\.const")));
  for (const char* part : {".entry cl_add(", ".param .u32 cl_add_param_2", ".extern .shared",
                           "ld.global.nc", "bar.sync", "vprintf"}) {
    EXPECT_THAT(ptx, HasSubstr(part));
  }
}

TEST(Ptx, ChecksLoadsWithoutBranchesAndEndsAGroupTogether) {
  const auto branches = [](int loads) {
    std::string text = "kernel void k(global const int* at, global int* v) { int i = 0;";
    for (int load = 0; load < loads; ++load) {
      text += "i = at[i];";
    }
    const std::string ptx = ptx_of(text + "*v = i; }", 80, "", detail::Checks::all).ptx;
    return std::ranges::count(ptx, '@');
  };
  EXPECT_EQ(branches(3), branches(9));
  EXPECT_THAT(ptx_of(kernel_with_everything, 70, "", detail::Checks::all).ptx,
              testing::AllOf(HasSubstr("bar.red.popc"), Not(HasSubstr("bar.sync"))));
}

TEST(Ptx, TakesOnlyWhatItUsesOfALaunchAndHeedsEarlierFaultsBeforeLoops) {
  const Result plain = ptx_of("kernel void k(global int* v) { v[get_global_id(0)] += 1; }");
  EXPECT_EQ(plain.kernels.at(0).ptx.launch_words.size(), 3U);
  EXPECT_EQ(plain.kernels.at(0).ptx.guarded_dimensions, 1U);
  EXPECT_THAT(plain.ptx, Not(HasSubstr("later")));
  for (const std::string body : {"while (*v) v += *v; *v = 1;", "printf(\"%d\", *v);"}) {
    EXPECT_THAT(ptx_of("kernel void k(global int* v) {" + body + "}").ptx, HasSubstr("@later ld"));
  }
}

TEST(Ptx, StridesOverGroupsOnlyIfWorkItemsAreBriefAndKeepToThemselves) {
  const auto strides = [](const std::string& body) {
    const std::string head =
        "#include <ceria/reduce.h>\nkernel void k(global int* v) { int i = get_global_id(0);";
    return ptx_of(head + body + "}").ptx.find("%nctaid.x") != std::string::npos;
  };
  EXPECT_TRUE(strides("v[i] += 1;"));
  EXPECT_FALSE(strides("*v = 1;"));
  EXPECT_FALSE(strides("while (v[i] > 1) v[i] = v[i] % 2 ? 3 * v[i] + 1 : v[i] / 2;"));
  EXPECT_FALSE(strides("v[i] = 1; barrier(CLK_GLOBAL_MEM_FENCE); v[i ^ 1] += 1;"));
  EXPECT_FALSE(strides("volatile global int* t = v; if (i % 32 < 16) t[i] += t[i + 16];"));
  EXPECT_FALSE(strides("CERIA_SUM(int, v, i);"));
}

TEST(Ptx, RotatesByNoMoreThanTheWidth) {
  EXPECT_THAT(ptx_of("kernel void k(global ulong* p) { *p = rotate(*p, p[1]); }").ptx,
              testing::ContainsRegex("and.b64 .*, 63;"));
}

TEST(Ptx, SaysNothingOfALoopThatCannotBeUnrolled) {
  EXPECT_EQ(
      ptx_of("kernel void k(global int* p) {\n#pragma unroll\nwhile (*p) p += *p; *p = 1; }").log,
      "");
}

TEST(Ptx, IsForTheLatestKnownCardThatIsNoLater) {
  for (const auto& [capability, target] : {std::pair{52, "sm_52"}, {89, "sm_86"}, {120, "sm_90"}}) {
    EXPECT_THAT(ptx_of("", capability).ptx, HasSubstr(std::string(".target ") + target));
  }
}

TEST(Ptx, IsNotMadeForMorePrivateMemoryThanAThreadHas) {
  const Result result =
      ptx_of("kernel void k(global int* p) { int big[4 << 20]; big[p[0]] = 1; *p = big[p[1]]; }");
  EXPECT_THAT(result.kernels.at(0).ptx.not_taken, HasSubstr("k.cl:1: k has 16777216 bytes"));
}

TEST(Ptx, HasAllMathsWithoutAToolkit) {
  const Result result = ptx_of(all_maths());
  ASSERT_FALSE(result.kernels.empty());
  for (const Kernel& kernel : result.kernels) {
    EXPECT_EQ(kernel.ptx.not_taken, "");
  }
  EXPECT_THAT(result.ptx, Not(HasSubstr(".extern")));
}

TEST(Ptx, IsAcceptedByTheToolkitsAssembler) {
  const std::string assembler = toolkit_file("bin/ptxas");
  if (assembler.empty()) {
    GTEST_SKIP() << "no CUDA toolkit";
  }
  const ceria::test::TemporaryFolder folder;
  const auto check = [&](const std::string& ptx) {
    const auto run = ceria::test::run_program(
        {assembler, "-O0", "-arch=sm_80", folder.write("k.ptx", ptx), "-o", folder / "k.cubin"});
    EXPECT_EQ(run.status, 0) << run;
  };
  check(ptx_of(kernel_with_everything).ptx);
  check(ptx_of(kernel_with_everything, 80, "", detail::Checks::all).ptx);
  const std::string maths =
      "kernel void k(global double* p) { *p = sin(*p) + pow((float)*p, 3.5f); }";
  const std::string fast = ptx_of(maths, 80, toolkit_file("nvvm/libdevice/libdevice.10.bc")).ptx;
  check(fast);
  check(ptx_of(maths).ptx);
  check(compile({.file = "k.cl",
                 .embedded = {{"k.cl", kernel_with_everything}},
                 .compute_capability = 80,
                 .late = {.gated = true}})
            .ptx);
  EXPECT_THAT(fast, HasSubstr("trig_reduction_slowpath"));
}

}  // namespace
}  // namespace ceria::compiler::test
