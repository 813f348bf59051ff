#include "Gpu/cuda/compiler.hpp"
#include "tests/kernel_files/checks.hpp"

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
  EXPECT_TRUE(mentions(result.out, {"CPU workers\n  answer(global int* result)\n  spin(",
                                    "does not run here: a.cl:2"}));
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
