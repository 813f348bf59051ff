#include "Gpu/cuda/compiler.hpp"
#include "tests/kernel_files/checks.hpp"

#include <nlohmann/json.hpp>

namespace ceria::test {
namespace {

class Tool : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (find_program("ceria").empty()) {
      GTEST_SKIP() << "the ceria tool is not built";
    }
  }

  RunResult ceria(std::vector<std::string> arguments,
                  std::map<std::string, std::string> environment = {}) {
    arguments.insert(arguments.begin(), "ceria");
    environment.emplace("CERIA_CACHE_DIR", folder / "cache");
    return run_program(arguments, {environment});
  }
};

TEST_F(Tool, ListsDevices) {
  const std::string text = ceria({"devices"}).out;
  const std::string json = ceria({"devices", "--json"}).out;
  for (const DeviceInfo& device : devices()) {
    EXPECT_TRUE(mentions(text, {device.id + "  " + device.name}));
    EXPECT_TRUE(mentions(json, {"\"id\": \"" + device.id + "\"",
                                "\"local_memory\": " + std::to_string(device.local_memory)}));
  }
}

TEST_F(Tool, TakesCompilerFlags) {
  folder.write("my headers/pair.h", "typedef struct { T a; U b; } Pair;");
  folder.write("a.cl", "#include <pair.h>\nkernel void f(Pair z) {}\n");
  for (std::vector<std::string> words : std::vector<std::vector<std::string>>{
           {"--", "-DT=short", "-D", "U=unsigned short", "-I", "my headers", "-cl-mad-enable"},
           {"--", "-DT=short -DU=short -I\"my headers\""},
           {"-DT=short -DU=short", "-I\"my headers\""}}) {
    words.insert(words.begin(), {"check", "a.cl"});
    const RunResult result = ceria(words);
    EXPECT_TRUE(mentions(result.out, {"Pair has 4 bytes"})) << result;
  }
  EXPECT_EQ(ceria({"check", "a.cl", "a.cl"}).status, 2);
}

TEST_F(Tool, ChecksAFileThenShowsAndClearsTheCache) {
  folder.write("my headers/pair.h", "typedef struct { T a, b; } Pair;");
  folder.write("a.cl",
               "#include <pair.h>\nkernel void f(global const T* x, local int* y, Pair z) {}\n");
  const RunResult checked = ceria({"check", "-D", "T=short", "-I", "my headers", "a.cl"});
  EXPECT_EQ(checked.status, 0) << checked;
  EXPECT_TRUE(mentions(checked.out, {"opencl:0", "f(global const short* x, local int* y, Pair z)",
                                     "Pair has 4 bytes"}));
  EXPECT_FALSE(mentions(ceria({"cache"}).out, {" 0 programs"}));

  const std::array others{"cache/notes.txt", "cache/programs/mine.program",
                          "cache/cost-model-ideas.txt", "cache/programs/sub/file"};
  for (const char* file : others) {
    folder.write(file, "mine");
  }
  folder.write("cache/cost-model", "");
  folder.write("cache/cost-model.123", "ceria-cost-model 1\n");
  EXPECT_EQ(ceria({"cache", "clear"}).status, 0);
  EXPECT_TRUE(mentions(ceria({"cache"}).out, {(folder / "cache").string(), " 0 programs"}));
  EXPECT_FALSE(exists(folder / "cache/cost-model") || exists(folder / "cache/cost-model.123"));
  for (const char* file : others) {
    EXPECT_TRUE(exists(folder / file)) << file;
  }
}

TEST_F(Tool, SaysWhichKernelsTheWorkersTake) {
  if (find_program("ceria-compiler").empty()) {
    GTEST_SKIP() << "the compiler is not built";
  }
  unsetenv("CERIA_COMPILER");
  folder.write("a.cl", answering("1") + "kernel void spin(volatile global int* p) { while (*p); }");
  const RunResult result = ceria({"check", "a.cl"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_TRUE(mentions(
      result.out, {"CPU workers\n  answer(global int* result)\n", "does not run here: a.cl:2"}));
}

TEST_F(Tool, SaysWhatEachKernelTouchesAndWhetherItIsCheckedAndCut) {
  if (find_program("ceria-compiler").empty()) {
    GTEST_SKIP() << "the compiler is not built";
  }
  unsetenv("CERIA_COMPILER");
  folder.write("a.cl", R"(kernel void rows(global const int* a, global int* b, int w) {
                            size_t i = get_global_id(1) * w + get_global_id(0); b[i] = a[i]; }
                          kernel void scatter(global const int* a, global int* b) {
                            b[a[get_global_id(0)]] = 1; }
                          kernel void wild(global ulong* a) {
                            *(global int*)a[0] = 1; })");
  EXPECT_TRUE(
      mentions(ceria({"check", "a.cl"}).out,
               {"reads a; writes b\n    is checked\n    can be cut, as for a range of 64 x 64",
                "cannot be cut: a.cl:4: one piece may write elements of b",
                "is not fully checked: a.cl:6", "is checked only at submission"}));

  const auto all = nlohmann::json::parse(ceria({"check", "--json", "a.cl"}).out);
  EXPECT_EQ(all[0]["processor"], "workers");
  EXPECT_EQ(all[0]["kernels"][0]["writes"], nlohmann::json{"b"});
  EXPECT_EQ(all[0]["kernels"][0]["can_be_cut"]["yes"], true);
  EXPECT_EQ(all[0]["kernels"][1]["can_be_cut"]["yes"], false);
  EXPECT_EQ(all[1]["kernels"][0]["checked"]["as_it_runs"], false);

  folder.write("b.cl", "\n#ifdef cl_khr_fp16\n#define N 2\n#endif\n" + answering("1"));
  EXPECT_TRUE(mentions(ceria({"check", "b.cl"}).out,
                       {"is neither checked nor cut: b.cl:2: the code depends on cl_khr_fp16"}));
  folder.write("b.cl", "#ifdef sqrt\n#define N 2\n#endif\n" + answering("1"));
  EXPECT_TRUE(mentions(ceria({"check", "b.cl"}).out, {"depends on sqrt"}));
}

TEST_F(Tool, FailsForAFileOfWhichNothingRuns) {
  folder.write("a.cl", "kernel void k(read_only image2d_t picture) {}");
  const RunResult result = ceria({"check", "a.cl"});
  EXPECT_EQ(result.status, 1) << result;
}

TEST_F(Tool, ReportsErrorsByFileAndLine) {
  folder.write("a.cl", "\n" + answering("undeclared"));
  const RunResult result = ceria({"check", "a.cl"});
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(mentions(result.err, {"\na.cl:2:", "undeclared"}));
  EXPECT_EQ(ceria({"check", "gone.cl"}).status, 1);
  EXPECT_EQ(ceria({"check"}).status, 2);
  EXPECT_EQ(ceria({"cache", "claer"}).status, 2);
  EXPECT_EQ(ceria({}).status, 2);
}

TEST_F(Tool, ChecksCudaWithOrWithoutAGpu) {
  if (!detail::has_cuda_compiler()) {
    GTEST_SKIP() << "no NVRTC";
  }
  folder.write("a.cu", "__global__ void f(const float* x, int n) {}\n");
  const RunResult result = ceria({"check", "a.cu"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_TRUE(mentions(result.out, {"f(const float* x, int n)"}));
}

}  // namespace
}  // namespace ceria::test
