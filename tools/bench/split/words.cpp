// word_count on files in the page cache: its placement, and the whole program.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <random>
#include <string>

#include "examples/word_count/counter.hpp"
#include "harness/parallel.hpp"
#include "split/split.hpp"
#include "tests/support/run_program.hpp"

namespace bench::split {
namespace {

using ceria::test::RunResult;
using word_count::Counts;

/// A temporary file of words of 1 to 10 letters: one passage of at most 1 MiB, over and over.
class Text {
 public:
  /// `bytes` is a power of two.
  explicit Text(std::size_t bytes) : path_(folder_ / "text"), counts_{.bytes = bytes} {
    const std::size_t length = std::min<std::size_t>(bytes, 1 << 20);
    std::minstd_rand random(1);
    std::string passage;
    while (passage.size() < length - 11) {
      for (std::size_t letters = 1 + random() % 10; letters > 0; --letters) {
        passage += static_cast<char>('a' + random() % 26);
      }
      passage += random() % 12 == 0 ? '\n' : ' ';
      counts_.words += bytes / length;
    }
    passage.resize(length, '\n');
    counts_.lines = std::ranges::count(passage, '\n') * (bytes / length);

    std::ofstream(path_).close();
    // Each thread writes the passages that start in its share.
    in_parallel(bytes, [&](std::size_t begin, std::size_t end) {
      std::fstream file(path_, std::ios::binary | std::ios::in | std::ios::out);
      std::size_t at = (begin + length - 1) / length * length;
      for (file.seekp(static_cast<std::streamoff>(at)); at < end; at += length) {
        file << passage;
      }
      if (!file.flush()) {
        throw std::runtime_error("cannot write " + path_);
      }
    });
  }

  [[nodiscard]] const std::string& path() const { return path_; }

  Contender counted_by(word_count::Counter& counter, ceria::Target target) const {
    return {.run = [this, &counter, target] {
      examples::Progress progress("counting", counts_.bytes);
      const auto input = std::make_shared<word_count::Input>(path_);
      require(counter.count(input, progress, target) == counts_, "word_count's counts");
    }};
  }

  /// Checks what word_count printed.
  void verify(const RunResult& result) const {
    Counts printed;
    std::istringstream(result.out) >> printed.lines >> printed.words >> printed.bytes;
    require(result.status == 0 && printed == counts_, result.out + result.err);
  }

 private:
  ceria::test::TemporaryFolder folder_;
  std::string path_;
  Counts counts_;
};

struct Cost {
  double time;
  double memory;
};

Cost run_on(const Session& session, const Text& text, std::vector<std::string> command,
            Repeats repeats) {
  command.push_back(text.path());
  RunResult result;
  const Contender program{.run = [&] { result = ceria::test::run_program(command); },
                          .verify = [&] { text.verify(result); }};
  const double time = session.medians({program}, repeats)[0];
  return {time, static_cast<double>(result.peak_memory)};
}

void whole_program(Session& session, Machine& machine) {
  const Text text(session.size<std::size_t>(std::size_t{2} << 30U, 8 << 20));
  const auto report_time = [&](const std::string& detail, double time, const std::string& note) {
    session.report({.detail = detail, .ceria = time, .note = note});
  };
  const auto report_memory = [&](const std::string& detail, double bytes, const std::string& note) {
    session.report({.detail = detail,
                    .ceria = bytes,
                    .baseline_name = "limit",
                    .baseline = 512 << 20,
                    .bar = at_most(1),
                    .unit = "B",
                    .note = note});
  };

  if (ceria::test::find_program("word_count").empty()) {
    session.missing("the word_count program is not beside ceria-bench");
  } else {
    const Cost cpu = run_on(session, text, {"word_count", "--devices", "none"}, {3, 1});
    report_time("whole program, no device", cpu.time, "");
    report_memory("whole program, no device, memory", cpu.memory, "");

    const Cost start = run_on(session, Text(16), {"word_count"}, {1, 1});
    const Cost all = run_on(session, text, {"word_count"}, {1, 0});
    report_time("whole program", all.time,
                "on 16 bytes it takes " + std::to_string(std::lround(start.time * 1e3)) + " ms");
    report_memory("whole program, memory", all.memory - start.memory,
                  "beyond the " + std::to_string(std::lround(start.memory / (1 << 20))) +
                      " MiB that it and the drivers take for 16 bytes");
  }
  word_count::Counter counter(machine.manager(), false);
  report_time("device already open",
              session.medians({text.counted_by(counter, ceria::Target::any)}, {3, 1})[0], "");
}

}  // namespace

void words(Session& session, Machine& machine) {
  session.work("Target::any, word_count", [&] {
    word_count::Counter counter(machine.manager(), false);
    const auto compare = [&](std::size_t kibibytes, int runs) {
      const Text text(kibibytes << 10U);
      compare_targets(
          session, machine.manager(), std::to_string(kibibytes) + " KiB",
          [&](ceria::Target target) { return text.counted_by(counter, target); }, runs);
    };
    compare(4, 101);
    compare(session.size(8 << 10, 256), 21);
    compare(session.size(512 << 10, 4 << 10), 5);
  });
  session.work("word_count on 2 GiB", [&] { whole_program(session, machine); });
}

}  // namespace bench::split
