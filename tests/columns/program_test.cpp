#include "tests/support/run_program.hpp"

#include <gtest/gtest.h>
#include <ceria/ceria.hpp>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace columns::test {
namespace {

using ceria::test::RunResult;
using Words = std::vector<std::string>;

template <class T>
std::string raw(const std::vector<T>& values) {
  return std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

class ColumnsProgram : public testing::Test {
 protected:
  void SetUp() override {
    folder.write("a:b é", raw<std::int32_t>({-7, INT32_MIN, 3, 0, INT32_MAX}));
    folder.write("big", raw<std::uint64_t>({UINT64_MAX, 1, UINT64_MAX, 5, 2}));
  }

  RunResult run(Words words, const std::string& devices = "none") {
    words.insert(words.begin(), "columns");
    words.insert(words.end(), {"--cpu", "2", "--devices", devices});
    return ceria::test::run_program(words, {.folder = folder.path()});
  }

  std::string output_of(const Words& words) {
    const RunResult result = run(words);
    EXPECT_EQ(result.status, 0) << result;
    return result.out;
  }

  ceria::test::TemporaryFolder folder;
};

TEST_F(ColumnsProgram, QueriesFilesOfMixedTypes) {
  EXPECT_EQ(output_of({"range", "--where", "a:b é:-7:+3", "--of", "big", "--type", "i32", "u64"}),
            "count 3\nbig: sum 36893488147419103235, min 5, max 18446744073709551615\n");
  EXPECT_EQ(output_of({"range", "--where", "big::2", "--of", "big", "--type", "i64"}),
            "count 4\nbig: sum 1, min -1, max 2\n");
  EXPECT_EQ(output_of({"range", "--where", "a:b é:4:", "--type", "u32"}), "count 3\n");
  EXPECT_EQ(output_of({"range", "--where", "big:3:4", "--of", "big", "--type", "u64"}),
            "count 0\n");
  folder.write("empty", "");
  EXPECT_EQ(output_of({"range", "--where", "empty::", "--type", "u32"}), "count 0\n");
}

TEST_F(ColumnsProgram, WritesTheMatchingRows) {
  output_of({"range", "--where", "a:b é::0", "--where", "big:2:", "--type", "i32", "--type", "u64",
             "--bits", "3", "--output", "rows"});
  EXPECT_EQ(ceria::test::read_file(folder / "rows"), raw<std::uint32_t>({0, 3}));
}

TEST_F(ColumnsProgram, NamesTheCauseOfAnErrorAndKeepsTheOutput) {
  folder.write("rows", "precious");
  std::filesystem::create_directory(folder / "folder");
  const std::vector<std::pair<Words, std::string>> mistakes{
      {{"--where", "absent:1:2", "--type", "i32"}, "absent: No such file"},
      {{"--where", "folder:1:2", "--type", "i32"}, "folder: Is a directory"},
      {{"--where", "a:b é:1:2", "--type", "i64"}, "20 bytes"},
      {{"--where", "a:b é:1:2", "--of", "big", "--type", "i32"}, "big has 10 rows"},
      {{"--where", "big:1", "--type", "u64"}, "FILE:LEAST:MOST"},
      {{"--where", "big:1.5:2", "--type", "u64"}, "\"1.5\" is not a whole number"},
      {{"--where", "big:0:18446744073709551616", "--type", "u64"}, "at most 64 bits"},
      {{"--where", "big:2:1", "--type", "u64"}, "least value comes first"},
      {{"--where", "big:1:2", "--type", "f64"}, "f64"},
      {{"--where", "big:1:2"}, "--type"},
      {{"--where", "big:1:2", "--type", "u64", "--bits", "33"}, "--bits"},
      {{"--where", "big:1:2", "--type", "u64", "--rows", "3"}, "--rows"},
      {{}, "--where"}};
  for (auto [words, cause] : mistakes) {
    words.insert(words.begin(), {"range", "--output", "rows"});
    const RunResult result = run(words);
    EXPECT_TRUE(result.status == 1 || result.status == 2) << result;
    EXPECT_NE(result.err.find(cause), std::string::npos) << result;
  }
  EXPECT_EQ(ceria::test::read_file(folder / "rows"), "precious");
}

TEST_F(ColumnsProgram, GeneratesAnyNumberOfRows) {
  EXPECT_EQ(output_of({"q14", "--rows", "0"}), "parttype,count,revenue\n");
  EXPECT_EQ(std::ranges::count(output_of({"q1", "--rows", "1"}), '\n'), 2);
}

TEST_F(ColumnsProgram, SavedColumnsHaveTheSelectivityOfQ6) {
  const std::string lines = output_of({"q6", "--rows", "200000", "--save", "."});
  const int count = std::stoi(lines.substr(lines.find('\n')));
  EXPECT_NEAR(count, 200000 * (365.0 / 2406) * (3.0 / 11) * (23.0 / 50), 200);
  EXPECT_EQ(output_of({"range", "--type", "i32", "--where", "shipdate.i32:8766:9130",
                       "discount.i32:5:7", "quantity.i32::23"}),
            "count " + std::to_string(count) + '\n');
}

// The program fails unless its answer is that of its own plain scan.
TEST_F(ColumnsProgram, GeneratedQueriesAreTheSameOnADevice) {
  const std::vector<ceria::DeviceInfo> devices = ceria::devices();
  if (std::ranges::count(devices, "opencl:0", &ceria::DeviceInfo::id) == 0) {
    GTEST_SKIP() << "no OpenCL device";
  }
  for (const char* query : {"q6", "q1", "q14", "box"}) {
    const RunResult result = run({query, "--rows", "30001", "--bits", "7"}, "opencl:0");
    EXPECT_EQ(result.out, output_of({query, "--rows", "30001"})) << result;
    EXPECT_NE(result.err.find(devices[0].name), std::string::npos) << result;
    EXPECT_LT(result.err.find("estimate after"), result.err.find("exact after")) << result;
  }
}

}  // namespace
}  // namespace columns::test
