// Sorts keys as many dependent tasks, on the CPU workers and devices.

#include "examples/common/command_line.hpp"
#include "examples/common/input_file.hpp"
#include "examples/common/memory.hpp"
#include "examples/common/output_file.hpp"
#include "examples/common/report.hpp"
#include "examples/many_task/keys.hpp"
#include "examples/many_task/sorter.hpp"

#include <ceria/ceria.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using many_task::Kind;
using many_task::Where;

struct Job {
  std::size_t length = std::size_t{1} << 24U;
  std::string type = "u32";
  many_task::Distribution distribution{};
  Where where{};
  std::string input;
  std::string output;
};

template <class Word>
void run(const ceria::Config& config, const Job& job, Kind kind) {
  std::optional<examples::OutputFile> output;
  if (!job.output.empty()) {
    output.emplace(job.output);
  }
  const bool from_file = !job.input.empty();
  const bool sized = std::filesystem::is_regular_file(job.input);
  std::vector<Word> loaded;
  std::size_t count = sized ? std::filesystem::file_size(job.input) / sizeof(Word) : job.length;
  if (from_file && !sized) {  // a pipe tells its length only by ending
    loaded = examples::read_whole<Word>(job.input);
    count = loaded.size();
  }

  ceria::TaskManager manager(config);
  const bool alone = job.where == Where::any && !examples::should_use_devices(config, manager);
  const Where where = alone ? Where::cpu : job.where;
  const double bytes = static_cast<double>(count) * sizeof(Word);
  const unsigned copies = host_copies(manager, where, bytes) - (loaded.empty() ? 0 : 1);
  examples::require_memory("sorting " + std::to_string(count) + " keys", count,
                           static_cast<double>(copies * sizeof(Word)));
  if (sized) {
    loaded = examples::read_whole<Word>(job.input);
  }

  // The keys cross to a device once each way, too seldom to repay pinning them.
  const ceria::Buffer<Word> keys =
      from_file ? manager.wrap(loaded) : manager.allocate<Word>(job.length, ceria::Usage::scratch);
  if (!from_file) {
    generate(manager, keys, kind, job.distribution);
  }
  const many_task::Survey before = many_task::survey<Word>(manager, keys, kind);

  // Few keys stay on the CPU in any case, and then no kernel need be compiled.
  const many_task::Tuning tuning;
  const bool few = job.where == Where::any && keys.size() < tuning.device_keys;
  many_task::WordSorter<Word> sorter(manager, few ? Where::cpu : where, tuning);
  const auto start = std::chrono::steady_clock::now();
  sorter.sort(keys, kind);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

  const bool right = many_task::survey<Word>(manager, keys, kind).sorts(before);
  examples::report_processors(manager.stats());
  if (!right) {
    throw std::runtime_error("wrong result: these are not the input's keys in order");
  }
  if (output) {
    const auto sorted = keys.read();
    output->write(std::as_bytes(std::span(sorted)));
    output->commit();
  }
  // The output may be standard output.
  std::fprintf(output ? stderr : stdout, "sorted %zu %s keys in %.1f ms, and checked them\n",
               keys.size(), job.type.c_str(), time.count());
}

/// The enumerator that has the place of `name` among `names`.
template <class Enum>
Enum named(const std::vector<std::string>& names, const std::string& name) {
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> places{"any", "cpu", "device", "together"};
  const std::vector<std::string> distributions(many_task::distribution_names.begin(),
                                               many_task::distribution_names.end());
  Job job;
  std::string place = places.front();
  std::string distribution = distributions.front();

  examples::CommandLine command("many_task", "Sorts keys in ascending order, NaNs last.");
  command.option("--length", job.length, "Number of keys to generate");
  command.choice("--distribution", distribution, "Keys to generate", distributions);
  command.option("--input", job.input, "File of raw little-endian keys to sort instead");
  command.option("--output", job.output, "File for the sorted keys; it may be the input");
  command.choice("--type", job.type, "Type of key", {"u32", "u64", "i32", "i64", "f32", "f64"});
  command.choice("--on", place, "Processors that sort", places);
  command.exclude("--input", "--length");
  command.exclude("--input", "--distribution");

  return command.run(argc, argv, [&](const ceria::Config& config) {
    job.where = named<Where>(places, place);
    job.distribution = named<many_task::Distribution>(distributions, distribution);
    const auto kind = named<Kind>({"u", "i", "f"}, job.type.substr(0, 1));
    if (job.type.ends_with("32")) {
      run<std::uint32_t>(config, job, kind);
    } else {
      run<std::uint64_t>(config, job, kind);
    }
  });
}
