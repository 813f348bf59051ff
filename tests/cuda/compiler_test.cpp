// NVRTC without a GPU.

#include "Gpu/cuda/nvrtc.hpp"
#include "tests/cuda/support.hpp"
#include "tests/support/run_program.hpp"

#include <filesystem>
#include <map>

namespace ceria::test {
namespace {

using Descriptions = std::map<std::string, std::string>;

class CudaCompiler : public testing::Test {
 protected:
  void SetUp() override {
    if (!detail::has_cuda_compiler()) {
      GTEST_SKIP() << "no NVRTC";
    }
  }

  static detail::Binary build(detail::Source source, const KernelOptions& options = {},
                              const std::string& instance = {}, int architecture = 90) {
    return detail::compile_cuda({std::make_shared<detail::Source>(std::move(source)),
                                 detail::define_lines(options.defines), options.options, instance},
                                architecture);
  }
  static detail::Source file(const std::filesystem::path& path) {
    return detail::load_source(path, {});
  }
  static detail::Source text(std::string_view code) {
    return detail::make_source(code, "my file.cu", {.api = Api::cuda});
  }

  /// Each kernel's parameters, as in "const f32x4:16* from, i32:4 count".
  static Descriptions describe(const detail::Binary& binary) {
    constexpr std::array scalars{"none", "bool", "byte", "i8",  "u8",  "i16", "u16",
                                 "i32",  "u32",  "i64",  "u64", "f16", "f32", "f64"};
    Descriptions kernels;
    for (const detail::Signature& signature : binary.signatures) {
      std::string& line = kernels[signature.name];
      for (const detail::Parameter& parameter : signature.parameters) {
        line += std::string(line.empty() ? "" : ", ") + (parameter.is_const ? "const " : "") +
                scalars.at(static_cast<std::size_t>(parameter.type.scalar)) +
                (parameter.type.lanes > 1 ? "x" + std::to_string(parameter.type.lanes) : "") + ":" +
                std::to_string(parameter.type.size) +
                (parameter.kind == detail::Parameter::Kind::buffer ? "*" : "") +
                (parameter.name.empty() ? "" : " " + parameter.name);
      }
    }
    return kernels;
  }
};

TEST_F(CudaCompiler, TakesSeveralFlagsInOneElementAndValuesWithSpaces) {
  const test::TemporaryFolder folder;
  const std::string headers = folder.write("my dir/b.h", "#define FROM_HEADER B\n").parent_path();
  const std::string code =
      "#include <b.h>\nstatic_assert(A == 1 && FROM_HEADER == 2);\n__global__ void k() {}\n";
  for (const std::vector<std::string>& flags : std::vector<std::vector<std::string>>{
           {"-DA=1 -DB=2", "-I\"" + headers + "\""},
           {"-D A -I '" + headers + "' -DB=5 - 3 --use_fast_math -std=c++17 -arch sm_80"},
           {"-lineinfo --define-macro A --include-path=" + headers + " -Xptxas -O2 -DB=2"},
           {"-DA", "-D", "B=1 + 1", "-I" + headers, "--ptxas-options=-O2"},
           {"-DA", "-DB=3 -1", "-I", headers, "-Xptxas", "-O2"}}) {
    const KernelOptions options{.options = flags, .api = Api::cuda};
    EXPECT_NO_THROW(build(detail::make_source(code, "a.cu", options), options)) << flags[0];
  }
}

TEST_F(CudaCompiler, DescribesEveryKernelAndParameter) {
  const detail::Binary binary = build(file("kernels/types.cu"));
  const Descriptions expected{
      {"hidden", "none:24* particles, none:24 first"},
      {"scalars",
       "bool:1 a, byte:1 b, i8:1 c, u16:2 d, i32:4 e, u64:8 f, i64:8 g, f32:4 h, f64:8 i, u8:1 j"},
      {"pointers",
       "const f32x4:16* from, u8x2:2* to, none:0* any, const none:0* opaque, f32x3:12 point"},
      {"nothing", ""},
      {"from_macro", "f32:4*"},
      {"plain", "u32:4* counts, u32:4"},
      {"twin(int*)", "i32:4* values"},
      {"twin(float*, int)", "f32:4* values, i32:4 count"},
      {"instantiated<short>", "i16:2* elements"}};
  EXPECT_EQ(describe(binary), expected);
  EXPECT_EQ(binary.code.substr(1, 3), "ELF");
  for (const detail::Signature& signature : binary.signatures) {
    EXPECT_EQ(signature.max_group_size, signature.name == "plain" ? 64U : 1024U);
    if (signature.name == "hidden") {
      EXPECT_EQ(signature.parameters.at(0).type_name, "Particle");
    }
  }
}

TEST_F(CudaCompiler, NamesAnInstanceAsItWasAskedFor) {
  const Descriptions kernels = describe(build(file("kernels/basic.cu"), {}, "scale<unsigned,1+2>"));
  EXPECT_EQ(kernels.at("scale<unsigned,1+2>"), "u32:4* values, u32:4 count");
  EXPECT_EQ(kernels.at("outer::inner::square"), "i32:4* values, u32:4 count");
  EXPECT_TRUE(throws(ErrorCode::compile_failed, "scael<int, 2>",
                     [] { build(file("kernels/basic.cu"), {}, "scael<int, 2>"); }));
}

TEST_F(CudaCompiler, AKernelMayShareItsNameWithOtherFunctions) {
  const Descriptions kernels = describe(build(text(R"(
      #if 0
      namespace unused {
      #endif
      __device__ void step(int) {}
      __global__ void step(float* cells) {}
      __global__ void max(int* best) {}
      extern "C" __global__ void plain(int* value) {})")));
  EXPECT_EQ(kernels.at("plain"), "i32:4* value");
  EXPECT_TRUE(kernels.at("max").starts_with("i32:4*"));
  EXPECT_TRUE(kernels.at("step").starts_with("f32:4*"));
}

TEST_F(CudaCompiler, DefinesAndOptionsChooseTypes) {
  const auto source = text("__global__ void k(T* size, U number) {}");
  EXPECT_EQ(describe(build(source, {.defines = {{"T", "double"}, {"lanes", 4}},
                                    .options = {"-DU=short", "-std=c++17"}}))
                .at("k"),
            "f64:8* size, i16:2 number");
}

TEST_F(CudaCompiler, StandardHeadersWork) {
  EXPECT_EQ(describe(build(file("kernels/headers.cu"))).at("standard"),
            "f32:4* values, u64:8 count");
}

TEST_F(CudaCompiler, TheToolkitsHeadersWork) {
  if (detail::cuda::find_nvrtc()->include_folder.empty()) {
    GTEST_SKIP() << "NVRTC is installed without the toolkit's headers";
  }
  EXPECT_EQ(
      describe(build(file("kernels/headers.cu"), {.defines = {{"WITH_TOOLKIT"}}})).at("halves"),
      "const f16:2* from, f16x2:4* to");
}

TEST_F(CudaCompiler, ErrorsNameTheUsersFileAndLine) {
  EXPECT_TRUE(throws(ErrorCode::compile_failed, "\nmy file.cu:3: error", [] {
    build(text("#include <cstdint>\n__global__ void k() {\n  oops = 1;\n}"), {.defines = {{"A"}}});
  }));
  EXPECT_TRUE(throws(ErrorCode::compile_failed, "-cl-mad-enable", [] {
    build(text("__global__ void k() {}"), {.options = {"-cl-mad-enable"}});
  }));
}

TEST_F(CudaCompiler, ANewerCardGetsPtxAndAnOlderOneAnError) {
  const auto source = text("__global__ void k() {}");
  EXPECT_NE(build(source, {}, {}, 990).code.find(".entry"), std::string::npos);
  EXPECT_TRUE(throws(ErrorCode::unsupported, "sm_20", [&] { build(source, {}, {}, 20); }));
  EXPECT_NE(detail::cuda_compiler_identity(80), detail::cuda_compiler_identity(90));
}

TEST_F(CudaCompiler, EveryKernelFileOfTheProjectCompiles) {
  namespace fs = std::filesystem;
  const fs::path root = fs::exists(CERIA_SOURCE_DIR) ? CERIA_SOURCE_DIR : ".";
  if (!fs::exists(root / "examples")) {
    GTEST_SKIP() << "the source tree is not here";
  }
  std::size_t files = 0;
  for (const char* folder : {"TaskManager", "Gpu", "Runtime", "examples", "tests", "tools"}) {
    for (const auto& entry : fs::recursive_directory_iterator(root / folder)) {
      const std::string name = fs::relative(entry.path(), root);
      // These two folders have programs for nvcc.
      if (name.ends_with(".cu") && !name.starts_with("tools/bench/") &&
          !name.starts_with("tests/toolchains/")) {
        EXPECT_NO_THROW(build(file(entry.path()))) << name;
        ++files;
      }
    }
  }
  EXPECT_GE(files, 3U);
}

}  // namespace
}  // namespace ceria::test
