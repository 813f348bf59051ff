// The program cache through the public interface.

#include "tests/kernel_files/checks.hpp"

#include <future>

namespace ceria::test {
namespace {

class Cache : public OnDevice {
 protected:
  /// The answer, the programs compiled and the programs loaded.
  using Outcome = std::array<std::uint64_t, 3>;

  Cache() {
    folder.write("a.cl", "#include \"outer.h\"\n" + answering("VALUE + BITS"));
    folder.write("outer.h", "#include \"inner.h\"\n");
    folder.write("inner.h", "#define VALUE 100\n");
  }

  static Outcome run_with(const Config& settings, int bits = 12) {
    TaskManager manager{settings};
    const Kernel kernel = manager.register_task("a.cl", "answer", {.defines = {{"BITS", bits}}});
    const auto answer = static_cast<std::uint64_t>(answer_of(manager, kernel));
    return {answer, manager.stats().programs_compiled, manager.stats().programs_loaded};
  }

  [[nodiscard]] std::vector<std::filesystem::path> entries() const {
    return {std::filesystem::directory_iterator(folder / "cache/programs"), {}};
  }
};

TEST_F(Cache, ASecondRunCompilesNothingUntilAnythingChanges) {
  EXPECT_EQ(run_with(config()), (Outcome{112, 1, 0}));
  EXPECT_EQ(run_with(config()), (Outcome{112, 0, 1}));
  EXPECT_EQ(run_with(config(), 13), (Outcome{113, 1, 0}));

  const auto time = std::filesystem::last_write_time("inner.h");
  std::filesystem::last_write_time(folder.write("inner.h", "#define VALUE 200\n"), time);
  EXPECT_EQ(run_with(config()), (Outcome{212, 1, 0}));
}

TEST_F(Cache, ADamagedEntryIsRebuilt) {
  run_with(config());
  const std::filesystem::path entry = entries().at(0);
  const std::string good = read_file(entry);
  std::string garbled = good;
  garbled[good.size() / 2] ^= 1;
  for (const std::string& damaged : {good.substr(0, good.size() / 2), garbled}) {
    folder.write(entry, damaged);
    EXPECT_EQ(run_with(config()), (Outcome{112, 1, 0}));
  }
  EXPECT_EQ(run_with(config()), (Outcome{112, 0, 1}));
}

TEST_F(Cache, AnUnwritableCacheOnlyCostsARebuild) {
  // Permissions would not stop root; a file where the folder should be stops anyone.
  folder.write("cache/programs", "mine");
  EXPECT_EQ(run_with(config()), (Outcome{112, 1, 0}));
  EXPECT_EQ(read_file("cache/programs"), "mine");
  Config read_only = config();
  read_only.cache_dir = "/proc/self/ceria";
  EXPECT_EQ(run_with(read_only), (Outcome{112, 1, 0}));
}

TEST_F(Cache, EachSetOfDefinesCompilesOnceWhoeverAsks) {
  TaskManager manager{config()};
  const Kernel kernel = manager.register_task("a.cl", "answer", {.defines = {{"BITS", 12}}});
  std::vector<std::future<int>> answers(4);
  for (auto& answer : answers) {
    answer = std::async(std::launch::async, [&] {
      return answer_of(manager, kernel.with({{"BITS", 13}}));
    });
  }
  for (auto& answer : answers) {
    EXPECT_EQ(answer.get(), 113);
  }
  EXPECT_EQ(answer_of(manager, kernel.with({{"BITS", 1}, {"BITS", 12}})), 112);
  EXPECT_EQ(answer_of(manager, kernel), 112);
  EXPECT_EQ(manager.stats().programs_compiled, 2U);
  EXPECT_EQ(manager.stats().programs_loaded, 0U);
}

TEST_F(Cache, EightProcessesStartOnOneEmptyCache) {
  if (find_program("ceria").empty()) {
    GTEST_SKIP() << "the ceria tool is not built";
  }
  std::vector<std::future<RunResult>> runs(8);
  for (auto& run : runs) {
    run = std::async(std::launch::async, [&] {
      return run_program({"ceria", "check", "a.cl", "-DBITS=12"},
                         {{{"CERIA_CACHE_DIR", folder / "cache"}}});
    });
  }
  for (auto& run : runs) {
    const RunResult result = run.get();
    EXPECT_EQ(result.status, 0) << result;
  }
  for (const std::filesystem::path& entry : entries()) {
    EXPECT_EQ(entry.extension(), ".program");
  }
  EXPECT_EQ(run_with(config()), (Outcome{112, 0, 1}));
}

}  // namespace
}  // namespace ceria::test
