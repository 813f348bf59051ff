// One call of an unchanged file with the default settings, from host memory to host memory.

#include "by_nvcc.hpp"
#include "cases.hpp"
#include "harness/parallel.hpp"

#include <cmath>

namespace bench::portable {
namespace {

void compare_with_round_trip([[maybe_unused]] Session& session,
                             [[maybe_unused]] ceria::TaskManager& manager,
                             [[maybe_unused]] int power) {
#if BENCH_HAS_CUDA
  const ceria::Kernel kernel = manager.register_task("add_one.cl", "add_one");
  std::vector<float> values = zeros<float>(std::size_t{1} << power);
  float passes = 0;
  const auto counted = [&](const std::function<void()>& run) {
    return Contender{.run = run, .verify = [&] { require(values.back() == ++passes, "the sums"); }};
  };
  const auto call = [&](bool splits) {
    return counted([&, splits] {
      auto lent = inout(manager.wrap(values));
      manager.iterate(kernel, values.size(), splits ? split(lent) : lent);
      manager.wait();
    });
  };
  std::vector contenders{call(false), counted(by_nvcc::round_trip(values))};
  const bool is_largest = power == 28;
  if (is_largest) {
    contenders.push_back(call(true));
  }
  const auto times =
      session.medians(contenders, {.runs = power < 22 ? 101 : 5, .warm_ups = power < 22 ? 20 : 3});
  require_each(
      values.size(), [&](std::size_t i) { return values[i] == passes; }, "the sums");
  session.report({.ceria = times[0],
                  .baseline_name = "copy, kernel, copy",
                  .baseline = times[1],
                  .bar = faster_by(is_largest ? 7 : 1)});
  if (is_largest) {
    session.report({.ceria = times[0],
                    .baseline_name = "with split",
                    .baseline = times[2],
                    .bar = at_most(1.1)});
  }
#else
  session.missing("built without nvcc");
#endif
}

/// The work for each element is raised until the cores take about twice as long as the GPU, which
/// is bound by its transfers.
void share_one_file(Session& session, ceria::TaskManager& manager) {
  using Word = std::uint32_t;
  const auto from = manager.allocate<Word>(session.size(1 << 27, 1 << 16));
  const auto to = manager.allocate<Word>(from.size());
  generate(from.write(), [](std::size_t i) { return static_cast<Word>(i); });
  const ceria::Kernel kernel = manager.register_task("mix.cl", "mix_bits");
  Word rounds = 8;
  const auto verify = [&](std::size_t spacing) {
    const auto given = from.read();
    const auto found = to.read();
    require_each(
        from.size() / spacing,
        [&](std::size_t sample) {
          Word value = given[sample * spacing];
          for (Word round = 0; round < rounds; ++round) {
            value = (value ^ (value >> 15U)) * 0x9e3779b1U;
          }
          return found[sample * spacing] == value;
        },
        "the mixed bits");
  };
  const auto time_on = [&](ceria::Target target, Repeats repeats) {
    return session.medians({{.prepare = [&] { ++from.write()[0]; },
                             .run =
                                 [&] {
                                   manager.create_task(kernel).on(target).iterate(from.size(), from,
                                                                                  to, rounds);
                                   const auto on_host = to.read();
                                 },
                             .verify = [&] { verify(4099); }}},
                           repeats)[0];
  };
  const double device = time_on(ceria::Target::device, {7, 2});
  double cpu = time_on(ceria::Target::cpu, {5, 1});
  for (int attempt = 0; attempt < 8 && cpu < 1.6 * device && !session.quick(); ++attempt) {
    rounds = static_cast<Word>(std::ceil(rounds * 2 * device / cpu));
    cpu = time_on(ceria::Target::cpu, {5, 1});
  }
  const double alone = time_on(ceria::Target::device, {7, 1});
  const double together = time_on(ceria::Target::any, {7, 10});
  verify(1);
  require(session.quick() || std::max(cpu, alone) < 3 * std::min(cpu, alone),
          "two rates within 3x");
  const auto rate = [&](double time) { return static_cast<double>(from.size()) / time / 1e6; };
  session.report({.ceria = rate(together),
                  .baseline_name = "sum of the two rates",
                  .baseline = rate(cpu) + rate(alone),
                  .bar = at_least(0.9),
                  .unit = "M/s",
                  .note = "CPU " + std::to_string(std::lround(rate(cpu))) + ", GPU " +
                          std::to_string(std::lround(rate(alone))) + " M/s at " +
                          std::to_string(rounds) + " rounds"});
}

}  // namespace

void plain_calls(Session& session) {
  std::optional<ceria::TaskManager> manager;
  const auto with_gpu = [&]() -> ceria::TaskManager& {
    static_cast<void>(session.device(ceria::Api::cuda));
    return manager ? *manager : manager.emplace(ceria::Config{.devices = "auto"});
  };
  for (int power = 10; power <= session.size(28, 12); power += 2) {
    session.work("one plain call on 2^" + std::to_string(power) + " floats",
                 [&] { compare_with_round_trip(session, with_gpu(), power); });
  }
  session.work("one file on the cores and the GPU", [&] { share_one_file(session, with_gpu()); });
}

}  // namespace bench::portable
