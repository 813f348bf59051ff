#include "tests/many_task/reference.hpp"
#include "tests/support/run_program.hpp"

#include <gtest/gtest.h>
#include <ceria/ceria.hpp>

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

namespace many_task::test {
namespace {

using ceria::test::read_file;
using ceria::test::RunResult;

template <class Key>
std::string bytes_of(const std::vector<Key>& keys) {
  return {reinterpret_cast<const char*>(keys.data()), keys.size() * sizeof(Key)};
}

template <class Key>
std::vector<Key> keys_of(const std::string& bytes) {
  EXPECT_EQ(bytes.size() % sizeof(Key), 0U);
  std::vector<Key> keys(bytes.size() / sizeof(Key));
  bytes.copy(reinterpret_cast<char*>(keys.data()), keys.size() * sizeof(Key));
  return keys;
}

class ManyTask : public testing::Test {
 protected:
  RunResult many_task(std::vector<std::string> arguments, const std::string& devices = "none") {
    arguments.insert(arguments.begin(), {"many_task", "--cpu", "2", "--devices", devices});
    return ceria::test::run_program(arguments, {.folder = folder.path()});
  }

  template <class Key>
  void expect_sorts_file(const std::string& type, std::size_t length, const std::string& output) {
    const auto input = awkward_keys<Key>(length);
    folder.write("in", bytes_of(input));
    const RunResult result = many_task({"--input", "in", "--output", output, "--type", type});
    ASSERT_EQ(result.status, 0) << result;
    EXPECT_TRUE(is_sort_of(input, keys_of<Key>(read_file(folder / output)))) << type;
  }

  void expect_error(const std::vector<std::string>& arguments, const std::string& words) {
    const RunResult result = many_task(arguments);
    EXPECT_TRUE(result.status == 1 || result.status == 2) << result;
    EXPECT_NE(result.err.find(words), std::string::npos) << result;
  }

  ceria::test::TemporaryFolder folder;
};

TEST_F(ManyTask, SortsFilesOfEveryType) {
  expect_sorts_file<std::uint32_t>("u32", 65536, "out");
  expect_sorts_file<std::uint64_t>("u64", 70001, "out");
  expect_sorts_file<std::int32_t>("i32", 1000, "out");
  expect_sorts_file<std::int64_t>("i64", 1000, "out");
  expect_sorts_file<float>("f32", 1000, "out");
  expect_sorts_file<double>("f64", 1000, "out");
}

TEST_F(ManyTask, SortsAnEmptyFile) { expect_sorts_file<float>("f32", 0, "out"); }

TEST_F(ManyTask, SortsAFileOntoItself) { expect_sorts_file<double>("f64", 1000, "in"); }

TEST_F(ManyTask, SortsFromPipeToPipe) {
  const auto input = awkward_keys<std::uint32_t>(70001);
  const RunResult result = ceria::test::run_program(
      {"sh", "-c", "cat | \"$0\" --devices none --input /dev/stdin --output /dev/stdout | cat",
       ceria::test::find_program("many_task")},
      {.input = bytes_of(input)});
  EXPECT_TRUE(is_sort_of(input, keys_of<std::uint32_t>(result.out))) << result.err;
}

TEST_F(ManyTask, GeneratesKeysOfAnyLength) {
  for (const std::string length : {"0", "1", "1000"}) {
    const RunResult result = many_task({"--length", length, "--distribution", "few"});
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_TRUE(result.out.starts_with("sorted " + length + " u32 keys")) << result;
  }
}

TEST_F(ManyTask, SaysThatItRanOnTheDevice) {
  const std::vector<ceria::DeviceInfo> devices = ceria::devices();
  if (devices.empty() || devices[0].api != ceria::Api::opencl) {
    GTEST_SKIP() << "no OpenCL device";
  }
  const RunResult result = many_task({"--length", "100000"}, devices[0].id);
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_NE(result.err.find(devices[0].name), std::string::npos) << result;
}

TEST_F(ManyTask, NamesTheCauseOfAnErrorAndKeepsTheOutput) {
  folder.write("twelve", "twelve bytes");
  folder.write("out", "precious");
  std::filesystem::create_directory(folder / "folder");
  expect_error({"--input", "twelve", "--type", "u64", "--output", "out"}, "12 bytes");
  expect_error({"--input", "twelve", "--type", "f64", "--output", "twelve"}, "not a multiple");
  expect_error({"--input", "absent", "--output", "out"}, "absent: No such file");
  expect_error({"--input", "folder", "--output", "out"}, "folder: Is a directory");
  expect_error({"--input", "", "--output", "out"}, "--input");
  expect_error({"--input", "twelve", "--output", "absent/out"}, "absent/out");
  expect_error({"--input", "twelve", "--output", "/dev/full"}, "No space");
  expect_error({"--input", "twelve", "--length", "3", "--output", "out"}, "--length");
  expect_error({"--length", "-1", "--output", "out"}, "--length");
  expect_error({"--length", "4611686018427387904", "--output", "out"}, "EiB of memory, but");
  expect_error({"--type", "u16", "--output", "out"}, "u16");
  expect_error({"--on", "device", "--output", "out"}, "no device is in use");
  EXPECT_EQ(read_file(folder / "out"), "precious");
  EXPECT_EQ(read_file(folder / "twelve"), "twelve bytes");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 3);
}

}  // namespace
}  // namespace many_task::test
