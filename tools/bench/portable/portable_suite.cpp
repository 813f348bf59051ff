// One .cl file on the workers, beside plain C++ and an OpenCL driver for the CPU; and what it costs
// to register and examine.

#include "cases.hpp"
#include "harness/fresh_cache.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <thread>

namespace bench::portable {
namespace {

std::optional<ceria::DeviceInfo> cpu_driver() {
  const std::vector<ceria::DeviceInfo> all = ceria::devices();
  const auto found = std::ranges::find(all, ceria::DeviceType::cpu, &ceria::DeviceInfo::type);
  return found != all.end() ? std::optional(*found) : std::nullopt;
}

/// Returns the driver's time over the workers', if there is a driver.
std::optional<double> compare(Session& session, const Case& given) {
  Problem problem(session, given);

  // Each contender's idle threads stop spinning before the next begins.
  const auto rest = [] { std::this_thread::sleep_for(std::chrono::milliseconds(30)); };
  std::vector<Contender> contenders{{.run = [&] { problem.run_plain(); }}};

  // The driver's inputs stay on its device, and its result is fetched outside the timing.
  const std::optional<ceria::DeviceInfo> driver = cpu_driver();
  ceria::TaskManager manager{{.devices = driver ? driver->id : "none"}};
  const ceria::Kernel checked = manager.register_task("portable.cl", given.name);
  const ceria::Kernel unchecked =
      manager.register_task("portable.cl", given.name, {.unchecked = true});
  const auto lent =
      std::tuple(manager.wrap(problem.a), manager.wrap(problem.b), manager.wrap(problem.index));
  std::array<std::vector<float>, 2> results{problem.expected, problem.expected};
  const auto add = [&](const ceria::Kernel& kernel, ceria::Target target,
                       const ceria::Buffer<float>& out) {
    const auto run = [&, kernel, target, out] {
      const auto& [first, second, third] = lent;
      manager.create_task(kernel)
          .on(target)
          .iterate(problem.range, in(first), in(second), in(third), inout(out), problem.n)
          .wait();
    };
    contenders.push_back({{}, run, [&, out] { problem.verify(out.read()); }});
  };
  add(checked, ceria::Target::cpu, manager.wrap(results[0]));
  add(unchecked, ceria::Target::cpu, manager.wrap(results[0]));
  if (driver) {
    add(checked, ceria::Target::device, manager.wrap(results[1]));
  }

  // Each also runs once before it is timed, so that none inherits another's caches or sleeping
  // cores.
  for (Contender& contender : contenders) {
    contender.prepare = [rest, run = contender.run] {
      rest();
      run();
    };
  }
  const std::vector<double> times = session.medians(contenders, {.runs = 5, .warm_ups = 0});
  session.report({.ceria = times[1],
                  .baseline_name = "C++ with OpenMP",
                  .baseline = times[0],
                  .bar = at_most(given.bar)});
  session.report({.ceria = times[1],
                  .baseline_name = "unchecked",
                  .baseline = times[2],
                  .bar = at_most(problem.is_proved ? 1.05 : 1.5)});
  if (!driver) {
    session.missing("no OpenCL driver for the CPU");
    return std::nullopt;
  }
  session.report({.ceria = times[1],
                  .baseline_name = driver->platform,
                  .baseline = times[3],
                  .bar = faster_by(1)});
  return times[3] / times[1];
}

/// Each manager is new, as a later run's would be. Its device is open, as that takes longer than
/// all the rest, and is no part of it.
void register_twice(Session& session, const std::string& devices) {
  const FreshCache cache;
  unsigned salt = std::random_device()();  // the driver has a cache too
  const auto register_it = [&](bool compiles) {
    salt += compiles ? 1 : 0;
    ceria::TaskManager manager{{.devices = devices, .cache_dir = cache.folder}};
    static_cast<void>(manager.allocate<std::byte>(1 << 20));
    const double time = seconds([&] {
      manager.register_task("portable.cl", "triad", {.defines = {{"SALT", salt}}});
    });
    require(manager.stats().programs_compiled == (compiles ? 1 + manager.devices().size() : 0),
            "the use of the cache");
    return time;
  };
  for (const bool first : {true, false}) {
    session.report({.detail = first ? "the first time" : "from the cache",
                    .ceria = session.median_of([&] { return register_it(first); }),
                    .baseline_name = "allowance",
                    .baseline = first ? 0.5 : 0.002,
                    .bar = at_most(1)});
  }
}

/// A recorded task is examined as a submitted one is, and no worker disturbs the measurement. A
/// function has no facts, and so gives the time of all the rest.
void look_up_facts(Session& session) {
  ceria::TaskManager manager{{.devices = "none"}};
  const ceria::Kernel file = manager.register_task("portable.cl", "stencil");
  const ceria::Kernel function = manager.register_task(
      "function", [](ceria::Block, std::span<const float>, std::span<const float>,
                     std::span<const std::uint32_t>, std::span<float>, int) {});
  const auto a = manager.allocate<float>(1 << 20);
  const auto b = manager.allocate<float>(a.size());
  const auto index = manager.allocate<std::uint32_t>(1);
  const int count = session.size(2000, 10);
  const auto time_of = [&](const ceria::Kernel& kernel, int step) {
    double time = 0;
    const ceria::Graph unused = manager.record([&] {
      time = seconds([&] {
        for (int task = 0; task < count; ++task) {
          manager.iterate(kernel, {1024, 1024 - task * step % 1000}, in(a), in(a), in(index),
                          inout(b), 1024);
        }
      });
    });
    return time / count;
  };
  for (const int step : {0, 1}) {
    session.report(
        {.detail = step == 0 ? "a repeated task" : "a new range each time",
         .ceria = session.median_of([&] { return time_of(file, step) - time_of(function, step); }),
         .baseline_name = "allowance",
         .baseline = 0.2e-6,
         .bar = step == 0 ? at_most(1) : Bar{}});
  }
}

void run_portable(Session& session) {
  double product = 1;
  std::size_t compared = 0;
  for (const Case& given : cases) {
    session.work(given.name + std::string(" on the workers"), [&] {
      if (const std::optional<double> gain = compare(session, given)) {
        product *= *gain;
        ++compared;
      }
    });
  }
  if (compared == cases.size()) {
    session.work("geometric mean on the workers", [&] {
      session.report({.ceria = 1,
                      .baseline_name = "the CPU's OpenCL driver",
                      .baseline = std::pow(product, 1.0 / cases.size()),
                      .bar = faster_by(2),
                      .unit = "x"});
    });
  }
  session.work("looking up the facts", [&] { look_up_facts(session); });
  session.work("registering seven kernels", [&] { register_twice(session, "none"); });
  session.work("registering them for the GPU too",
               [&] { register_twice(session, session.device(ceria::Api::cuda).id); });
  on_gpu(session);
  plain_calls(session);
}

const Suite portable_suite{"portable", "one kernel file on the CPU workers and on CUDA",
                           run_portable};

}  // namespace
}  // namespace bench::portable
