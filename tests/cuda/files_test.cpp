// Files with host code, and compiled files, without a GPU.

#include "TaskManager/kernel/program_cache.hpp"
#include "tests/cuda/tables.hpp"

#include <fstream>

namespace ceria::test {
namespace {

/// Compiles as a device does, but loads nothing.
struct WithoutDevice final : detail::ProgramCompiler {
  std::string compiler_identity() override { return detail::cuda_compiler_identity(90); }
  detail::Program compile(const detail::BuildRequest& request, detail::Binary& binary) override {
    return load(binary = detail::compile_cuda(request, 90));
  }
  detail::Program load(const detail::Binary& binary) override {
    return detail::describe_cuda(binary);
  }
};

class CudaFiles : public InFolder {
 protected:
  void SetUp() override {
    if (!detail::has_cuda_compiler() || detail::cuda::find_nvcc().empty()) {
      GTEST_SKIP() << "no CUDA toolkit";
    }
  }
  ~CudaFiles() override { unsetenv("CERIA_NVCC"); }

  static detail::BuildRequest request(const std::string& file, const KernelOptions& options = {}) {
    return {std::make_shared<detail::Source>(detail::load_source(file, options)),
            detail::define_lines(options.defines),
            options.options,
            {}};
  }

  /// Each kernel's parameters, by their types' names and sizes.
  std::map<std::string, std::string> kernels_of(const detail::BuildRequest& asked) {
    std::map<std::string, std::string> kernels;
    for (const auto program = cache.get(asked); const auto& kernel : program->kernels) {
      std::string& line = kernels[kernel->signature.name];
      for (const detail::Parameter& parameter : kernel->signature.parameters) {
        line += (line.empty() ? "" : ", ") + parameter.type_name + ":" +
                std::to_string(parameter.type.size) +
                (parameter.kind == detail::Parameter::Kind::buffer ? "*" : "");
      }
    }
    return kernels;
  }

  RunResult check(std::vector<std::string> words) {
    words.insert(words.begin(), {"ceria", "check"});
    return run_program(words, {{{"CERIA_CACHE_DIR", folder / "cache"}}});
  }

  WithoutDevice compiler;
  detail::ProgramCache cache{compiler, folder / "cache"};
};

TEST_F(CudaFiles, OneWithHostCodeHasTheKernelsOfOneWithout) {
  auto expected = kernels_of(request("kernels/tables.cu"));
  EXPECT_EQ(expected.at("plain"), "long long:8*, int:4, float:4, Line:8");
  expected["times<float, 2>"] = "float:4*";  // which the host launches
  EXPECT_EQ(kernels_of(request("kernels/tables.cu", {.defines = {{"HOST"}}})), expected);

  detail::BuildRequest instance = request("kernels/tables.cu", {.options = {"-DHOST"}});
  instance.instance = "times<short,1+1>";
  instance.symbols = {"lines::table", "hits"};
  EXPECT_EQ(kernels_of(instance).at(instance.instance), "short:2*, Line:8*, int:4*");
}

TEST_F(CudaFiles, WithoutNvccTheErrorSaysWhatToDo) {
  setenv("CERIA_NVCC", "none", 1);
  folder.write("a.cu", "__global__ void k() {}\n\nvoid run() { k<<<1, 1>>>(); }\n");
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed,
                         {"a.cu:3: the file holds host code", "no nvcc", "CUDA_HOME"},
                         [&] { cache.get(request("a.cu")); }));
  TaskManager manager({.cpu_workers = 1, .devices = "none"});
  if (!find_program("ceria-compiler").empty()) {
    EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"a.cu:3: the file holds host code", "nvcc"},
                           [&] { manager.spawn(manager.register_task("a.cu", "k")); }));
  }
}

TEST_F(CudaFiles, ErrorsInHostCodeNameTheUsersFileAndLine) {
  folder.write("my $(file).cu", "#include <iostream>\nint main() {\n  std::cout << oops;\n}\n");
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"my $(file).cu:3: error", "oops"},
                         [&] { cache.get(request("my $(file).cu")); }));
}

TEST_F(CudaFiles, TheErrorsAreThoseOfTheCompilerThatSuitsTheFile) {
  const std::string kernel = "__global__ void k(int* v) { *v = oops + twice(1); }\n";
  folder.write("host.cu",
               "#include <cstdio>\n__device__ int twice(int);\nFILE* log_file;\n" + kernel);
  folder.write("device.cu", "int twice(int i) { return 2 * i; }\n" + kernel +
                                "__global__ void other() { twice(2); }\n");
  for (const char* file : {"host.cu", "device.cu"}) {
    EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"oops", "1 error detected"},
                           [&] { cache.get(request(file)); }));
  }
  folder.write("linked.cu", "#include <iostream>\n__global__ void k() {}\n");
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"needs linking"},
                         [&] { cache.get(request("linked.cu", {.options = {"-rdc=true"}})); }));
}

TEST_F(CudaFiles, TheUsersTextReachesNoShell) {
  folder.write("$(touch ran)/h.h", "#define T float\n");
  folder.write("a.cu", "#include <iostream>\n#include <h.h>\n__global__ void k(T*) { (void)S; }\n");
  KernelOptions options{.options = {"-DS=\"`touch ran`\"", "-I", "'$(touch ran)'"}};
  EXPECT_EQ(kernels_of(request("a.cu", options)).at("k"), "float:4*");
  options.options.emplace_back("-ccbin=$(touch${IFS}ran)");
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"to a shell"},
                         [&] { cache.get(request("a.cu", options)); }));
  EXPECT_FALSE(exists(folder / "ran"));
}

TEST_F(CudaFiles, TheCacheNoticesAChangeInAnyHeader) {
  folder.write(
      "a.cu",
      "#include <iostream>\n#include <outer.h>\n#include \"own.h\"\n__global__ void k(T*, U) {}\n");
  folder.write("own.h", "typedef int U;\n");
  folder.write("system files/outer.h", "#include <inner.h>\n");
  const auto inner = folder.write("system files/inner.h", "typedef short T;\n");
  const auto look = [&] {
    return kernels_of(request("a.cu", {.options = {"-isystem", "system files"}})).at("k");
  };
  EXPECT_EQ(look(), "short:2*, int:4");
  EXPECT_EQ(look(), "short:2*, int:4");
  EXPECT_EQ(cache.compiled(), 1U);

  const auto saved = last_write_time(inner);
  folder.write("system files/inner.h", "typedef float T;\n");
  last_write_time(inner, saved);
  EXPECT_EQ(look(), "float:4*, int:4");
  folder.write("own.h", "typedef char U;\n");
  EXPECT_EQ(look(), "float:4*, char:1");

  detail::ProgramCache later(compiler, folder / "cache");
  const detail::BuildRequest same = request("a.cu", {.options = {"-isystem", "system files"}});
  later.get(same);
  EXPECT_EQ(later.compiled(), 0U);
  folder.write("system files/inner.h", "typedef double T;\n");
  EXPECT_EQ(detail::ProgramCache(compiler, folder / "cache")
                .get(same)
                ->kernels.at(0)
                ->signature.parameters.at(0)
                .type.size,
            8U);
}

TEST_F(CudaFiles, NvrtcKnowsWhatNvccIncludesByItself) {
  setenv("CERIA_NVCC", "none", 1);
  folder.write("a.cu",
               "__global__ void k(float* v) { *v = warpSize + UINT_MAX + M_PI + INFINITY; }");
  folder.write("b.cu",
               "#include <complex>\n#define M_PI 3\n"
               "__global__ void k(std::complex<float>* v) { *v *= std::complex<float>(0, M_PI); }");
  EXPECT_EQ(kernels_of(request("a.cu")).at("k"), "float:4*");
  EXPECT_TRUE(kernels_of(request("b.cu")).at("k").ends_with(":8*"));
}

TEST_F(CudaFiles, OnlyAConstantWithoutAValueMustBeGiven) {
  folder.write("a.cu", R"(__constant__ int zeros[2] = {0, 0}, unset[sizeof(int)], braced{};
      __device__ __noinline__ int get(int i) { return unset[i]; }
      __global__ void fine(int* v) { *v = zeros[*v] + braced; }
      __global__ void far(int* v) { *v = get(*v); })");
  const detail::BuildRequest asked = request("a.cu");
  const auto program = cache.get(asked);
  EXPECT_EQ(find_kernel(*program, "fine", asked).why_not, "");
  EXPECT_TRUE(mentions(find_kernel(*program, "far", asked).why_not, {"symbol(\"unset\""}));
}

TEST_F(CudaFiles, PtxTellsTypesByItsNamesOrElseSizes) {
  std::ifstream made(compile_tables(folder, "ptx", "sm_80"));
  std::string saved = "\xEF\xBB\xBF";
  for (std::string line; std::getline(made, line);) {
    saved += line + "\r\n";
  }
  folder.write("Saved.PTX", saved);
  folder.write("short.ptx", saved.substr(0, saved.rfind("ret;")));
  EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"ends too early"},
                         [&] { cache.get(request("short.ptx")); }));
  const auto kernels = kernels_of(request("Saved.PTX"));
  EXPECT_EQ(kernels.at("weigh"), "int:4*, int:4*, unsigned int:4, int:4");
  EXPECT_EQ(kernels.at("times<int, 3>"), "int:4*");
  EXPECT_TRUE(mentions(kernels.at("plain"), {":8", ":4, ", "8 bytes:8"}));
  EXPECT_EQ(cache.get(request("Saved.PTX"))->variables.size(), 5U);
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"compiled already"}, [&] {
    cache.get(request("Saved.PTX", {.defines = {{"N", 1}}}));
  }));
}

TEST_F(CudaFiles, DamagedOnesAreRefusedBeforeADriverReadsThem) {
  for (const std::string kind : {"cubin", "fatbin"}) {
    const std::string file = compile_tables(folder, kind, "sm_80");
    EXPECT_TRUE(fails_with(ErrorCode::unsupported, {"only a CUDA device"},
                           [&] { cache.get(request(file)); }));
    for (const std::uintmax_t bytes : {std::filesystem::file_size(file) - 1, std::uintmax_t{40}}) {
      std::filesystem::resize_file(file, bytes);
      EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {file, "ends too early"},
                             [&] { cache.get(request(file)); }));
    }
  }
  for (const char* file : {"source.ptx", "source.cubin"}) {
    for (const char* contents : {"", "__global__ void k() {}"}) {
      folder.write(file, contents);
      EXPECT_TRUE(fails_with(ErrorCode::compile_failed, {"is not what nvcc makes"},
                             [&] { cache.get(request(file)); }));
    }
  }
}

TEST_F(CudaFiles, TheToolChecksThem) {
  folder.write("a.cu", detail::load_source("kernels/tables.cu", {}).text);
  RunResult result = check({"a.cu", "-DHOST"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_TRUE(mentions(result.out, {"times<float, 2>(float* value)", "symbol(\"weights\""}));
  result = check({"a.cu", "--symbol", "weights", "--instance", "times<char, 1>"});
  EXPECT_TRUE(mentions(result.out, {"weights is a symbol of 12 bytes", "times<char, 1>(char*"}))
      << result;
  result = check({"a.cu", "--symbol", "wieghts"});
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(mentions(result.err, {"It has", "weights"}));
  result = check({compile_tables(folder, "ptx", "sm_80")});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_TRUE(mentions(result.out, {"count_hits(const int*, unsigned int)"}));
}

TEST(CudaErrors, ThoseThatSpoilTheContextLoseTheDevice) {
  for (const int code : {226, 700, 721, 810, 911}) {
    EXPECT_EQ(detail::cuda::code_of(code), ErrorCode::device_lost) << code;
  }
  EXPECT_EQ(detail::cuda::code_of(701), ErrorCode::device_error);
}

}  // namespace
}  // namespace ceria::test
