#include "examples/word_count/counter.hpp"
#include "tests/examples/example.hpp"

#include <random>
#include <string_view>

namespace ceria::test {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t block = 2 << 20;  // word_count's

/// Runs of one byte, a few of them longer than a chunk: blanks, letters, and bytes that are
/// neither.
std::string random_text(std::size_t size) {
  constexpr std::string_view bytes = " \t\n\n\v\f\r!az~\0\b\x0e\x1f\x7f\x80\xc3\xff"sv;
  std::mt19937 random(size);
  std::string text;
  while (text.size() < size) {
    const std::size_t longest = random() % 100 == 0 ? 3000 : 4;
    text.append(1 + random() % longest, bytes[random() % bytes.size()]);
  }
  return text.substr(0, size);
}

/// The program, set to this machine's wc: newer ones count words that have no printable byte.
Words word_count() {
  const RunResult probe =
      run_program({"wc", "-w"}, {.environment = {{"LC_ALL", "C"}}, .input = "\x01"});
  return probe.out == "1\n" ? Words{"word_count", "--posix"} : Words{"word_count"};
}

void expect_alike(const RunResult& ours, const RunResult& theirs) {
  EXPECT_EQ(ours.out, theirs.out) << ours;
  EXPECT_EQ(ours.status, theirs.status) << ours;
}

TEST_P(Placed, WordCountMatchesWcAtTheEdgesOfChunksAndBlocks) {
  Words files;
  for (const std::size_t size :
       {0UL, 1UL, 1023UL, 1024UL, 1025UL, block - 1, block, 2 * block + 1}) {
    files.push_back(folder.write(std::to_string(size), random_text(size)));
  }
  files.push_back(folder.write("one word", std::string(block + 5, 'a')));
  files.push_back(folder.write("wide gap", 'a' + std::string(2 * block, '\x01') + "b c"));
  expect_alike(run(word_count() + files + placement()), run(Words{"wc"} + files));
}

TEST_P(Placed, WordCountKnowsBothMeaningsOfAWord) {
  const std::string text = "caf\xc3\xa9 \xe2\x80\x94 \x01 a\x01z\r\n";
  EXPECT_EQ(run(Words{"word_count"} + placement(), text).out, " 1  2 17\n");
  EXPECT_EQ(run(Words{"word_count", "--posix"} + placement(), text).out, " 1  4 17\n");
}

TEST_F(Example, WordCountLaysOutAndFailsAsWcDoes) {
  folder.write("a", "one two\nthree");
  folder.write("b c", std::string(1000, '\n'));
  folder.write("new\nline\t\xc3\xa9", "x");
  for (const Words& files : std::vector<Words>{{},
                                               {"a"},
                                               {"-"},
                                               {"a", "-", "b c", "-"},
                                               {"missing"},
                                               {"missing", "a"},
                                               {"."},
                                               {"a", "/dev/null"},
                                               {"/proc/version"},
                                               {"new\nline\t\xc3\xa9"}}) {
    expect_alike(run(word_count() + cpu_alone + files, "from standard input\n"),
                 run(Words{"wc"} + files, "from standard input\n"));
  }
  expect_failure(Words{"word_count", "missing"} + cpu_alone, 1, "missing: No such file");
  expect_failure(Words{"word_count", "."} + cpu_alone, 1, ".: Is a directory");
}

TEST_F(Example, WordCountReadsPipesAndPartlyReadFiles) {
  for (const char* line : {"seq 1000000 | \"$0\"", "(printf ab; sleep 0.1; echo c d) | \"$0\"",
                           ": | \"$0\"", "seq 500 >f; (read first; \"$0\"; cat) <f"}) {
    expect_alike(shell(std::string("export CERIA_DEVICES=none; ") + line, "word_count"),
                 shell(line, "wc"));
  }
}

TEST_F(Example, WordCountStopsWhereAFileThatShrankNowEnds) {
  std::string text;
  while (text.size() < 5 * block) {
    text += "ab\n";
  }
  const std::string path = folder.write("shrinks", text);
  TaskManager manager{{.devices = "none"}};
  ::word_count::Counter counter(manager, false);
  examples::Progress progress("counting", text.size());
  const auto input = std::make_shared<::word_count::Input>(path);
  EXPECT_EQ(counter.count(std::make_shared<::word_count::Input>(path), progress).bytes,
            text.size());
  constexpr std::size_t lines = block / 2;
  std::filesystem::resize_file(path, 3 * lines + 1);
  EXPECT_EQ(counter.count(input, progress),
            (::word_count::Counts{lines, lines + 1, 3 * lines + 1}));
}

TEST_F(Example, WordCountTakesBoundedMemoryForALargeFile) {
  std::filesystem::resize_file(folder.write("large", "a b\n"), 600'000'000);
  const RunResult result = run(Words{"word_count", "large"} + cpu_alone);
  EXPECT_EQ(result.out, "        1         2 600000000 large\n") << result;
  const std::size_t at_rest = run(Words{"word_count"} + cpu_alone).peak_memory;
  EXPECT_LT(result.peak_memory, at_rest + 500'000'000);
}

}  // namespace
}  // namespace ceria::test
