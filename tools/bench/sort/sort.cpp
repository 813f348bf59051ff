// many_task's sort of 32-bit keys, from host memory to host memory.

#include "cuda_sorts.hpp"
#include "examples/many_task/keys.hpp"
#include "examples/many_task/sorter.hpp"
#include "harness/bench.hpp"
#include "sample_sort.hpp"
#include "tests/support/run_program.hpp"

#include <malloc.h>
#include <ceria/ceria.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <fstream>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace {

using Key = std::uint32_t;
using Sorter = many_task::Sorter<Key>;
using many_task::Distribution;
using many_task::Where;
constexpr many_task::Kind kind = many_task::kind_of<Key>;

/// Makes the keys before each run and checks them after it, with a manager that is not timed.
class Referee {
 public:
  void fill(std::span<Key> keys, Distribution distribution = Distribution::random) {
    const auto buffer = manager_.borrow(keys);
    generate(manager_, buffer, kind, distribution);
    input_ = many_task::survey<Key>(manager_, buffer, kind);
  }

  void check(std::span<const Key> keys) {
    bench::require(many_task::survey<Key>(manager_, manager_.borrow(keys), kind).sorts(input_),
                   "the keys are not sorted");
  }

  bench::Contender contender(std::span<Key> keys, std::function<void()> run,
                             Distribution distribution = Distribution::random) {
    return {[this, keys, distribution] { fill(keys, distribution); }, std::move(run),
            [this, keys] { check(keys); }};
  }

  /// `sorter` on ordinary memory.
  bench::Contender wrapped(ceria::TaskManager& manager, Sorter& sorter, std::span<Key> keys,
                           Distribution distribution = Distribution::random) {
    return contender(
        keys, [&manager, &sorter, keys] { sorter.sort(manager.wrap(keys)); }, distribution);
  }

  /// `sorter` on an allocated buffer.
  bench::Contender allocated(Sorter& sorter, const ceria::Buffer<Key>& keys,
                             Distribution distribution = Distribution::random) {
    const auto prepare = [this, keys, distribution] {
      const auto view = keys.write();
      fill(view, distribution);
    };
    return {prepare, [&sorter, keys] { sorter.sort(keys); }, [this, keys] { check(keys.read()); }};
  }

 private:
  ceria::TaskManager manager_{{.devices = "none"}};
  many_task::Survey input_;
};

/// A figure of this process's from /proc, in bytes.
double memory_status(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field + ":")) {
      return 1024 * std::stod(line.substr(field.size() + 1));
    }
  }
  throw bench::Missing("the system does not report " + field);
}

class SortSuite {
 public:
  explicit SortSuite(bench::Session& session)
      : session_(session), count_(session.size(std::size_t{1} << 28U, std::size_t{1} << 18U)) {}

  void run() {
    const std::string name = keys_name(count_);
    // Memory comes first, so that it includes what opening the driver takes.
    session_.work(name + ", host memory, device", [&] { host_memory(device().id); });
    session_.work(name + ", host memory, no device", [&] { host_memory("none"); });
    session_.work(name + " from std::vector", [&] { from_vector(); });
    session_.work(name + ", allocated buffers", [&] { from_buffer(); });
    session_.work(name + ", no device", [&] { without_device(); });
    for (const std::size_t count : {std::size_t{1} << 10U, count_ >> 6U, count_}) {
      session_.work(keys_name(count) + ", any processor", [&] { any_processor(count); });
    }
  }

 private:
  static std::string keys_name(std::size_t count) {
    return "2^" + std::to_string(std::countr_zero(count)) + " u32";
  }

  ceria::DeviceInfo device() { return session_.device(ceria::Api::opencl); }

  /// CUDA's number for the card that Ceria sorts on.
  int cuda_index() {
    const std::string uuid = device().uuid;
    for (const ceria::DeviceInfo& info : ceria::devices()) {
      if (info.api == ceria::Api::cuda && info.uuid == uuid) {
        return info.index;
      }
    }
    throw bench::Missing("CUDA does not reach this device");
  }

  /// Reports `ours` beside a CUDA baseline, or alone where there is none. Returns its time.
  double compare_with_cuda(const bench::Contender& ours, const std::string& name, bench::Bar bar,
                           const std::function<bench::Contender(int)>& make_baseline) {
    try {
      const std::vector<double> times = session_.medians({ours, make_baseline(cuda_index())});
      session_.report({.ceria = times[0], .baseline_name = name, .baseline = times[1], .bar = bar});
      return times[0];
    } catch (const bench::Missing& missing) {
      const double time = session_.medians({ours})[0];
      session_.report({.ceria = time});
      session_.missing(name + ": " + missing.what());
      return time;
    }
  }

  bench::Contender thrust([[maybe_unused]] int index, [[maybe_unused]] std::span<Key> keys) {
#if BENCH_HAS_CUDA
    return referee_.contender(keys, bench::thrust_sort(index, keys));
#else
    throw bench::Missing("built without nvcc");
#endif
  }

  bench::Contender cub([[maybe_unused]] int index) {
#if BENCH_HAS_CUDA
    const auto sort = std::make_shared<bench::CubSort>(index, count_);
    return referee_.contender(sort->keys(), [sort] { sort->run(); });
#else
    throw bench::Missing("built without nvcc");
#endif
  }

  bench::Contender two_copies([[maybe_unused]] int index) {
#if BENCH_HAS_CUDA
    return {.run = [sort = std::make_shared<bench::CubSort>(index, count_)] { sort->only_copy(); }};
#else
    throw bench::Missing("built without nvcc");
#endif
  }

  /// The time that many_task prints for its only sort, which it checks. Its kernels are cached.
  [[nodiscard]] double in_new_process() const {
    if (ceria::test::find_program("many_task").empty()) {
      throw bench::Missing("the many_task program is not beside ceria-bench");
    }
    const auto printed = [&] {
      const auto result =
          ceria::test::run_program({"many_task", "--length", std::to_string(count_)});
      constexpr std::string_view mark = " keys in ";
      const std::size_t at = result.out.find(mark);
      bench::require(result.status == 0 && at != std::string::npos, result.out + result.err);
      return std::stod(result.out.substr(at + mark.size())) / 1e3;
    };
    return session_.median_of(printed, {.runs = 3});
  }

  void from_vector() {
    ceria::TaskManager manager{{.devices = device().id}};
    Sorter sorter(manager, Where::device);
    std::vector<Key> keys(count_);
    const bench::Contender ours = referee_.wrapped(manager, sorter, keys);
    compare_with_cuda(ours, "Thrust", bench::faster_by(2),
                      [&](int index) { return thrust(index, keys); });
    const double warm = compare_with_cuda(ours, "two pinned transfers alone", bench::at_most(1.1),
                                          [&](int index) { return two_copies(index); });
    session_.report({.detail = "many_task in a new process",
                     .ceria = in_new_process(),
                     .baseline_name = "the warm sort",
                     .baseline = warm,
                     .bar = bench::at_most(1.3)});
  }

  void from_buffer() {
    ceria::TaskManager manager{{.devices = device().id}};
    Sorter sorter(manager, Where::device);
    const auto keys = manager.allocate<Key>(count_);
    const double random =
        compare_with_cuda(referee_.allocated(sorter, keys), "pinned copies around CUB",
                          bench::at_most(1.5), [&](int index) { return cub(index); });
    distributions(random,
                  [&](Distribution each) { return referee_.allocated(sorter, keys, each); });
  }

  void without_device() {
    ceria::TaskManager manager{{.devices = "none"}};
    Sorter sorter(manager);
    std::vector<Key> keys(count_);
    bench::SampleSort theirs;
    const std::vector<double> times =
        session_.medians({referee_.wrapped(manager, sorter, keys),
                          referee_.contender(keys, [&] { theirs.sort(keys); })});
    session_.report({.ceria = times[0],
                     .baseline_name = "a oneTBB sample sort with vqsort",
                     .baseline = times[1]});
    distributions(times[0],
                  [&](Distribution each) { return referee_.wrapped(manager, sorter, keys, each); });
  }

  /// The other distributions beside random keys, with a sorter that is warm.
  void distributions(double random, const std::function<bench::Contender(Distribution)>& make) {
    for (std::size_t i = 1; i < many_task::distribution_names.size(); ++i) {
      const bench::Contender contender = make(static_cast<Distribution>(i));
      session_.report({.detail = std::string(many_task::distribution_names[i]),
                       .ceria = session_.medians({contender}, {.runs = 3, .warm_ups = 0})[0],
                       .baseline_name = "random keys",
                       .baseline = random,
                       .bar = bench::at_most(2)});
    }
  }

  void any_processor(std::size_t count) {
    ceria::TaskManager manager{{.devices = device().id}};
    Sorter any(manager);
    Sorter cpu(manager, Where::cpu);
    Sorter gpu(manager, Where::device);
    std::vector<Key> keys(count);
    const auto with = [&](Sorter& sorter) { return referee_.wrapped(manager, sorter, keys); };

    // The warm-up in which it tries each of its three choices twice.
    static_cast<void>(session_.medians({with(any)}, {.runs = 1, .warm_ups = 4}));
    const std::vector<double> times =
        session_.medians({with(any), with(cpu), with(gpu)}, {.runs = count < count_ ? 21 : 5});
    const double best = std::min(times[1], times[2]);
    session_.report({.ceria = times[0],
                     .baseline_name = times[1] < times[2] ? "CPU only" : "device only",
                     .baseline = best,
                     .bar = bench::at_most(1.1 + 20e-6 / best),
                     .note = "the bar is 1.1 plus 20 us"});
  }

  /// How far the peak of resident memory rises for what the many_task program does.
  void host_memory(const std::string& devices) {
    malloc_trim(0);
    if (!(std::ofstream("/proc/self/clear_refs") << "5" << std::flush)) {
      throw bench::Missing("the system cannot reset the peak of resident memory");
    }
    const double before = memory_status("VmRSS");
    ceria::TaskManager manager{{.devices = devices}};
    std::vector<Key> keys(count_);
    referee_.fill(keys);
    Sorter(manager).sort(manager.wrap(keys));
    referee_.check(keys);
    session_.report({.ceria = memory_status("VmHWM") - before,
                     .baseline_name = "the keys",
                     .baseline = static_cast<double>(count_ * sizeof(Key)),
                     .bar = bench::at_most(2.2),
                     .unit = "B"});
  }

  bench::Session& session_;
  std::size_t count_;
  Referee referee_;
};

const bench::Suite suite{"sort", "many_task beside Thrust, CUB and oneTBB",
                         [](bench::Session& session) { SortSuite(session).run(); }};

}  // namespace
