// What the OpenCL back end decides without a driver, for drivers that this machine may lack.

#include "Gpu/opencl/compiler_text.hpp"
#include "Gpu/opencl/build_log.hpp"
#include "Gpu/opencl/launch_plan.hpp"
#include "Gpu/opencl/pocl_binary.hpp"
#include "Gpu/ptx.hpp"
#include "tests/kernel_files/checks.hpp"

namespace ceria::test {
namespace {

namespace opencl = detail::opencl;

Error failure_from(std::string_view log, std::string_view extensions = "cl_khr_icd") {
  return opencl::build_failure({"a.cl", "", log, extensions}, {});
}

TEST(Ptx, TellsEachKernelsRequiredGroup) {
  using Extents = std::array<std::size_t, 3>;
  const char* ptx =
      ".entry sum_all(\n)\n{\n}\n.entry sum(\n.param .u32 n\n)\n.reqntid 16, 4, 1\n{\n}";
  EXPECT_EQ(detail::required_group_in_ptx(ptx, "sum"), (Extents{16, 4, 1}));
  EXPECT_EQ(detail::required_group_in_ptx(ptx, "sum_all"), Extents{});
  EXPECT_EQ(detail::required_group_in_ptx(ptx, "other"), Extents{});
}

TEST(BuildLog, DiagnosticsStartWithTheirPlace) {
  for (const char* log : {"error: a: b.cl:3:7: expected ';'\n", "a: b.cl:3:7: error: expected ';'",
                          "error: a: b.cl:3:7 <Spelling=c.h:1:2>: expected ';'"}) {
    EXPECT_TRUE(mentions(failure_from(log).what(), {"\na: b.cl:3:7: error: expected ';'"}));
  }
}

TEST(BuildLog, LineMarksAreFollowedForACompilerThatIgnoresThem) {
  const char* text = "#line 1 \"a.cl\"\nx\n#line 7 \"b\\?.h\"\n\ny\n";
  const char* log = "<kernel>:2:1: error: x\ninput.cl:5:3: error: y\na.cl:5:1: error: z";
  EXPECT_TRUE(mentions(opencl::build_failure({"a.cl", text, log, ""}, {}).what(),
                       {"\na.cl:1:1: error: x\nb?.h:8:3: error: y\na.cl:5:1: error: z"}));
}

TEST(BuildLog, AnExtensionThatFailsToLinkIsNamed) {
  const char* text = "#pragma OPENCL EXTENSION cl_intel_subgroups : enable\n";
  const char* log = "ptxas fatal   : Unresolved extern function 'intel_sub_group_shuffle'";
  const Error lacking = opencl::build_failure({"a.cl", text, log, "cl_khr_icd"}, {});
  EXPECT_EQ(lacking.code(), ErrorCode::unsupported);
  EXPECT_TRUE(mentions(lacking.what(), {"needs cl_intel_subgroups"}));
  EXPECT_EQ(opencl::build_failure({"a.cl", text, log, "cl_intel_subgroups"}, {}).code(),
            ErrorCode::compile_failed);
}

TEST(BuildLog, AMissingFeatureIsNamed) {
  const char* doubles = "a.cl:1:1: error: use of type 'double' requires cl_khr_fp64 support";
  EXPECT_EQ(failure_from(doubles).code(), ErrorCode::unsupported);
  EXPECT_TRUE(mentions(failure_from(doubles).what(), {"needs cl_khr_fp64 (double precision)"}));
  EXPECT_EQ(failure_from(doubles, "cl_khr_icd cl_khr_fp64").code(), ErrorCode::compile_failed);
  EXPECT_EQ(failure_from("half.cl:1:1: error: use of undeclared identifier 'halfway'").code(),
            ErrorCode::compile_failed);
  EXPECT_EQ(failure_from("error: half.cl:1:1: use of undeclared identifier 'half1'").code(),
            ErrorCode::compile_failed);
}

TEST(CompilerInput, MacrosAndFoldersNeverReachTheDriversFlags) {
  detail::BuildRequest request{std::make_shared<detail::Source>(), "", {}, ""};
  request.options = {"-DA=(1 -cl-opt-disable)", "-D", "B", "-I", "a b", "-cl-mad-enable -Werror"};
  const opencl::CompilerInput input = opencl::compiler_input(request);
  EXPECT_EQ(input.flags, "-cl-kernel-arg-info -cl-mad-enable -Werror");
  EXPECT_TRUE(mentions(input.text, {"#define A (1 -cl-opt-disable)\n#define B 1\n"}));
  request.options = {"-cl-mad-enable stray"};
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"stray", "not an OpenCL compiler flag"},
                         [&] { opencl::compiler_input(request); }));
}

TEST(PoclBinary, AnEmptyFileInItIsFound) {
  const auto counted = [](const std::string& bytes) {
    return std::string{static_cast<char>(bytes.size()), 0, 0, 0} + bytes;
  };
  const auto binary = [&](const std::string& program, const std::string& kernel) {
    return "poclbin" + std::string(40, '\0') + counted("/program.bc") + counted(program) +
           counted("twice") + counted("/twice/0-0-0/twice.so") + counted(kernel);
  };
  const std::string code = "/usr/lib" + std::string(8, '\0');
  EXPECT_FALSE(opencl::has_empty_pocl_file(binary(code, code)));
  EXPECT_TRUE(opencl::has_empty_pocl_file(binary("", code)));
  EXPECT_TRUE(opencl::has_empty_pocl_file(binary(code, "")));
  EXPECT_FALSE(opencl::has_empty_pocl_file("other" + binary("", "")));
}

TEST(LaunchPlan, OnlyAnAwkwardRangeOfABlindKernelIsCut) {
  const auto parts = [](Range range, bool sees_groups = false) {
    return opencl::plan_launch({}, range, {}, sees_groups).count;
  };
  EXPECT_EQ(parts(1'000'003), 2U);
  EXPECT_EQ(parts(Range{3, 1'000'003}), 2U);
  EXPECT_EQ(parts(1'000'003, true), 1U);
  EXPECT_EQ(parts(1'000'000), 1U);
  EXPECT_EQ(parts(1009), 1U);
  EXPECT_TRUE(fails_with(ErrorCode::limit_exceeded, {"groups"},
                         [&] { parts((std::size_t{1} << 32U) + 15, true); }));

  EXPECT_FALSE(opencl::may_see_groups("target_local[get_global_id(0)] = get_value();"));
  for (const char* code : {"get_global_size(0)", "get_local_id(0)", "get_##what(0)", "asm(\"\")"}) {
    EXPECT_TRUE(opencl::may_see_groups(code)) << code;
  }
}

TEST(LaunchPlan, ABriefLaunchOnAGpuGetsAGroupOfWholeWarps) {
  using Group = std::array<std::size_t, 3>;
  const auto group = [](Range range, std::size_t most = 1024, std::size_t units = 100) {
    detail::Signature kernel;
    kernel.max_group_size = most;
    return opencl::plan_launch(kernel, range, {}, true, units).group;
  };
  EXPECT_EQ(group(7), (Group{7, 1, 1}));
  EXPECT_EQ(group(2048), (Group{32, 1, 1}));
  EXPECT_EQ(group(1 << 20), (Group{256, 1, 1}));
  EXPECT_EQ(group(1 << 20, 64), (Group{64, 1, 1}));
  EXPECT_EQ(group(Range{16, 16}), (Group{16, 2, 1}));
  EXPECT_EQ(group(Range{640, 360}), (Group{128, 2, 1}));
  for (const Group& drivers :
       {group(1000), group(1 << 21), group(2048, 1024, 0), group(1'000'032)}) {
    EXPECT_EQ(drivers, Group{});
  }
}

}  // namespace
}  // namespace ceria::test
