// Kernels that ceria_embed_kernels compiled, in a program that has no compiler.

#include "Compiler/library/precompiled.hpp"
#include "Compiler/client/messages.hpp"
#include "tests/workers/workers.hpp"

namespace ceria::test {
namespace {

class Precompiled : public Workers {
 protected:
  Precompiled() { setenv("CERIA_COMPILER", "none", 1); }

  int product(const KernelOptions& options = {}) {
    return answer_of(manager, manager.register_task("compiled/product.cl", "k", options));
  }

  /// Runs the build's step on one file.
  [[nodiscard]] auto precompile(const std::string& text, const std::string& order = "flags=") {
    folder.write("k.cl", text);
    const auto bin = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    return run_program({bin / "ceria-precompile", bin / "ceria-compiler", "out", "name=k.cl",
                        "path=k.cl", "compile=k.cl", order});
  }
};

TEST_F(Precompiled, RunWithoutACompilerOrACache) {
  EXPECT_EQ(product(), 21);
  EXPECT_EQ(answer_of(manager, manager.register_task("./compiled/size.cu", "size<double>")), 8);
  EXPECT_EQ(answer_of(manager, manager.register_task("compiled/count.cu", "count<3>")), 3);
  EXPECT_EQ(manager.stats().programs_compiled, 0U);
  EXPECT_FALSE(exists(folder / "cache/programs"));
}

TEST_F(Precompiled, MatchDefinesHoweverTheyAreGiven) {
  EXPECT_EQ(product({.options = {"-DA=3 -DB=5 -cl-mad-enable -w"}}), 16);
  EXPECT_EQ(product({.defines = {{"B", 5}}, .options = {"-w -DB=9 -cl-mad-enable", "-D", "A=3"}}),
            16);
  const Kernel kernel = manager.register_task("compiled/product.cl", "k");
  EXPECT_EQ(answer_of(manager, kernel.with({{"H", "\"other.h\""}})), 201);
}

TEST_F(Precompiled, OtherFlagsNeedTheCompilerAndTheErrorSpellsThem) {
  const KernelOptions other{.defines = {{"B", -5}, {"A", 3}, {"F(x, y)", "x"}}};
  EXPECT_TRUE(fails_with(ErrorCode::unsupported,
                         {"FLAGS \"-DA=3 -DB=(-5) -DF(x, y)=x\"", "CERIA_COMPILER"},
                         [&] { product(other); }));
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"INSTANCES \"size<int>\""}, [&] {
    answer_of(manager, manager.register_task("compiled/size.cu", "size<int>"));
  }));
  unsetenv("CERIA_COMPILER");
  EXPECT_EQ(product(other), -14);
}

TEST_F(Precompiled, AnEmbeddedFileGetsTheHeadersThatItWouldOnDisk) {
  EXPECT_EQ(answer_of(manager, manager.register_task("compiled/search.cl", "k")), 2'121'137);
}

TEST_F(Precompiled, AnEditedCopyIsCompiledAnew) {
  unsetenv("CERIA_COMPILER");
  folder.write("edited/compiled/product.cl", answering);
  setenv("CERIA_KERNEL_PATH", (folder / "edited").c_str(), 1);
  EXPECT_EQ(product(), 42);
}

TEST_F(Precompiled, EachKindOfCpuHasItsOwnCode) {
  const detail::BuildRequest request{
      std::make_shared<detail::Source>(detail::load_source("compiled/size.cu", {})),
      "",
      {},
      "size<double>"};
  for (int level = 1; level <= 4; ++level) {
    const std::string result = compiler::find_precompiled(request, level).value_or("");
    EXPECT_EQ(compiler::decode_result(result).image.cpu_level, level);
  }
}

TEST_F(Precompiled, TheBuildFailsOnAFileWithoutCodeAndNamesAKernelWithout) {
  auto result = precompile("\nkernel void k(global int* r) { *r = ; }");
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(mentions(result.err, {"k.cl:2:"}));
  result = precompile(answering, "flags=-cl-nv-verbose");
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(mentions(result.err, {"-cl-nv-verbose"}));
  result = precompile(answering, "instance=misspelt<int>");
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(mentions(result.err, {"INSTANCES has misspelt<int>"}));
  result = precompile(answering, "flags=-I somewhere");
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(mentions(result.err, {"somewhere", "INCLUDE_DIRS"}));
  result = precompile("kernel void spin(volatile global int* r) { while (*r == 0) {} }");
  EXPECT_EQ(result.status, 0);
  EXPECT_TRUE(mentions(result.err, {"k.cl:1:", "spin needs a device"}));
}

}  // namespace
}  // namespace ceria::test
