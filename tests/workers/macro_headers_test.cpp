// `#include MACRO` and `__has_include(MACRO)`, on the workers and under a driver's compiler.

#include "tests/workers/workers.hpp"

namespace ceria::test {
namespace {

class MacroHeaders : public Workers {
 protected:
  MacroHeaders() {
    folder.write("one.h", "#define VALUE 1\n");
    folder.write("sub/two.h", "#define VALUE 2\n");
  }

  /// `lines`, and then a kernel `k` that stores `VALUE`.
  void write_kernel(const std::string& lines) {
    folder.write("k.cl", lines + "\nkernel void k(global int* r) { *r = VALUE; }\n");
  }
};

class MacroHeadersOn : public MacroHeaders, public testing::WithParamInterface<Target> {
 protected:
  void SetUp() override {
    const std::vector<DeviceInfo> all = devices();
    if (GetParam() == Target::device && (all.empty() || all[0].api != Api::opencl)) {
      GTEST_SKIP() << "no OpenCL device";
    }
    on_.emplace(config(GetParam() == Target::device ? "opencl:0" : "none"));
  }

  int value_of(const Kernel& kernel) { return answer_of(*on_, kernel, GetParam()); }
  int value_after(const std::string& lines, const KernelOptions& options = {}) {
    write_kernel(lines);
    return value_of(on_->register_task("k.cl", "k", options));
  }

  std::optional<TaskManager> on_;
};

TEST_P(MacroHeadersOn, AMacroMayBeAnyThatGivesAName) {
  EXPECT_EQ(value_after("#define H \"one.h\"\n#include H"), 1);
  EXPECT_EQ(value_after("#define H <sub/two.h>\n#include H // two"), 2);
  EXPECT_EQ(value_after("#define S_(x) #x\n#define S(x) S_(x)\n#define JOIN(a, b) a##b\n"
                        "#include S(JOIN(o, ne).h)"),
            1);
  EXPECT_EQ(value_after("#include H", {.defines = {{"H", "\"sub/two.h\""}}}), 2);
  EXPECT_EQ(value_after("#include H", {.options = {"-DH=\\\"one.h\\\""}}), 1);
}

TEST_P(MacroHeadersOn, OneLineMayNameAnotherHeaderEachTime) {
  folder.write("term.h", "#include H\n#undef H");
  folder.write("ten.h", "+ 10");
  folder.write("next.h", "#pragma once\n#define NEXT \"hundred.h\"\n+ 1");
  folder.write("hundred.h", "+ 100");
  EXPECT_EQ(value_after("#define NEXT \"absent.h\"\n#undef NEXT\nconstant int VALUE = 0\n"
                        "#define H \"ten.h\"\n#include \"term.h\"\n"
                        "#define H \"next.h\"\n#include \"term.h\"\n"
                        "#define H \"next.h\"\n#include \"term.h\"\n"
                        "#include NEXT\n;"),
            111);
}

TEST_P(MacroHeadersOn, EachSetOfDefinesGetsItsOwnHeaderAsItWasFirstRead) {
  write_kernel(
      "#ifdef TWO\n#define H \"sub/two.h\"\n#else\n#define H \"one.h\"\n#endif\n#include H");
  Kernel kernel = on_->register_task("k.cl", "k");
  folder.write("one.h", "#define VALUE 11\n");
  EXPECT_EQ(value_of(kernel), 1);
  EXPECT_EQ(value_of(kernel.with({{"TWO"}})), 2);
  EXPECT_EQ(value_of(kernel.with({{"OTHER"}})), 1);
  kernel.reload();
  EXPECT_EQ(value_of(kernel), 11);
  std::filesystem::remove("k.cl");
  std::filesystem::remove("one.h");
  EXPECT_EQ(value_of(kernel.with({{"THIRD"}})), 11);
}

TEST_P(MacroHeadersOn, HasIncludeTakesAMacro) {
  const std::string choice =
      "#if __has_include(A)\n#include A\n#elif defined(__has_include) && __has_include( B )\n"
      "#include B\n#else\n#define VALUE __LINE__\n#endif";
  const auto with = [&](const char* a, const char* b) {
    return value_after(choice, {.defines = {{"A", a}, {"B", b}}});
  };
  EXPECT_EQ(with("\"one.h\"", "<sub/two.h>"), 1);
  EXPECT_EQ(with("\"absent.h\"", "<sub/two.h>"), 2);
  EXPECT_EQ(with("\"absent.h\"", "<absent.h>"), 8);
}

TEST_P(MacroHeadersOn, AMacroMayWrapHasInclude) {
  const std::string macros =
      "#ifdef __has_include\n#define HAS( x ) __has_include(x)\n#else\n#define HAS(x) 0\n#endif\n"
      "#define ALIAS __has_include\n#define LACKS(x) (!HAS(x))\n#define H <one.h>\n"
      "#define HAS_ONE __has_include(\"one.h\")\n#define HAS_TWO HAS(\"two.h\")\n"
      "#define TEXT \"\\\" HAS(x)\"\n#define UNUSED __has_include(H)\n";
  EXPECT_EQ(
      value_after(macros + "#if HAS(\"one.h\") && !HAS(<no.h>) && ALIAS(H) && !ALIAS(\"no.h\") \\\n"
                           " && LACKS(\"no.h\") && !LACKS(H) && HAS_ONE && !HAS_TWO\n"
                           "#define VALUE sizeof(TEXT)\n#else\n#define VALUE 0\n#endif"),
      9);
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"k.cl:13:"},
                         [&] { value_after(macros + "#if UNUSED\n#endif\n#define VALUE 0"); }));
}

TEST_P(MacroHeadersOn, ALaterWithLooksFromTheFolderOfTheRegistration) {
  write_kernel("#include H");
  folder.write("run/one.h", "#define VALUE 99\n");
  const Kernel kernel = on_->register_task("k.cl", "k", {.needs = {"H"}});
  std::filesystem::current_path("run");
  EXPECT_EQ(value_of(kernel.with({{"H", "\"one.h\""}})), 1);
}

TEST_P(MacroHeadersOn, ALinkedHeaderHasTheNeighboursOfItsLink) {
  write_kernel("#include H");
  folder.write("link.h", "#include \"one.h\"");
  folder.write("sub/one.h", "#include \"two.h\"");
  std::filesystem::create_symlink("../link.h", "sub/link.h");
  const Kernel kernel = on_->register_task("k.cl", "k", {.needs = {"H"}});
  EXPECT_EQ(value_of(kernel.with({{"H", "\"link.h\""}})), 1);
  EXPECT_EQ(value_of(kernel.with({{"H", "\"sub/link.h\""}})), 2);
}

TEST_P(MacroHeadersOn, ALineThatIsNotReachedNeedsNoName) {
  EXPECT_EQ(value_after("#ifdef H\n#include H\n#else\n#include \"one.h\"\n#endif"), 1);
}

INSTANTIATE_TEST_SUITE_P(, MacroHeadersOn, testing::Values(Target::cpu, Target::device),
                         [](const auto& venue) { return venue.index == 0 ? "workers" : "driver"; });

TEST_F(MacroHeaders, ErrorsNameTheLine) {
  const auto register_it = [&] { manager.register_task("k.cl", "k"); };
  write_kernel("#define H \"absent.h\"\n#include H");
  EXPECT_TRUE(
      fails_with(ErrorCode::compile_failed, {"k.cl:2:", "cannot find", "absent.h"}, register_it));
  write_kernel("\n\n#include HEADER");
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"k.cl:3:", "HEADER is not a"}, register_it));
  folder.write("broken.h", "#define A 1\n#define B \\\n 2\nconstant int broken = ;");
  write_kernel("#define H \"broken.h\"\n#include H");
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"broken.h:4:"}, register_it));
  write_kernel("#define H \"k.cl\"\n#include H");
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"include cycle"}, register_it));
}

TEST_F(MacroHeaders, ACudaFileTakesThemToo) {
  folder.write("k.cu",
               "#define H \"one.h\"\n#include H\n__global__ void k(int* r) { *r = VALUE; }");
  EXPECT_EQ(answer_of(manager, manager.register_task("k.cu", "k")), 1);
}

TEST_F(MacroHeaders, ALaterRunStartsNoCompiler) {
  write_kernel("#define H \"one.h\"\n#include H");
  manager.register_task("k.cl", "k");
  TaskManager later(config());
  EXPECT_EQ(answer_of(later, later.register_task("k.cl", "k")), 1);
  EXPECT_EQ(later.stats().programs_compiled, 0U);
}

TEST_F(MacroHeaders, WithoutTheCompilerTheErrorSaysWhatIsMissing) {
  setenv("CERIA_COMPILER", "none", 1);
  write_kernel("#define H \"one.h\"\n#include H");
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"k.cl:2:", "CERIA_COMPILER", "with #if"},
                         [&] { TaskManager(config()).register_task("k.cl", "k"); }));
}

TEST_F(MacroHeaders, ADriverNeverGetsAHeaderThatItWouldNotHaveNamed) {
  const std::vector<DeviceInfo> all = devices();
  if (all.empty() || all[0].api != Api::opencl) {
    GTEST_SKIP() << "no OpenCL device";
  }
  TaskManager both(config("opencl:0"));
  folder.write("1.h", "#define VALUE 1\n");
  const std::string quote = "#define S_(x) #x\n#define S(x) S_(x)\n";
  for (const std::string& lines : {
           std::string("#ifdef __CERIA__\n#define H \"one.h\"\n#else\n#define H \"sub/two.h\"\n"
                       "#endif\n#include H"),
           quote + "#ifndef __CERIA__\n#define one sub/two\n#endif\n#include S(one.h)",
           quote + "#include S(__CERIA__.h)",
           std::string("#define H \"sub/two.h\"\n#pragma push_macro(\"H\")\n#undef H\n"
                       "#define H \"one.h\"\n#ifndef __CERIA__\n#pragma "
                       "pop_macro(\"H\")\n#endif\n#include H"),
           std::string("#define H \"one.h\"\n#ifndef __CERIA__\n#include H\n#else\n"
                       "#define VALUE 1\n#endif"),
       }) {
    write_kernel(lines);
    EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"k.cl:", "with #if"}, [&] {
      answer_of(both, both.register_task("k.cl", "k"), Target::device);
    })) << lines;
  }
}

}  // namespace
}  // namespace ceria::test
