// What a manager costs its host program while it waits, and over a long life.

#include "harness/bench.hpp"
#include "tests/support/run_program.hpp"

#include <ceria/ceria.hpp>

#include <ctime>
#include <thread>

namespace bench::footprint {
namespace {

using Counts = std::span<std::size_t>;

double resident() { return static_cast<double>(ceria::test::resident_memory(getpid())); }

void report_growth(Session& session, double bytes, double limit) {
  session.report({.detail = "growth of memory",
                  .ceria = std::max(bytes, 0.0),
                  .baseline_name = "limit",
                  .baseline = limit,
                  .bar = at_most(1),
                  .unit = "B"});
}

/// A manager whose workers, and whose device if there is one, have just had work.
struct Used {
  Used() {
    manager.iterate([](ceria::Block) {}, 100000);
    if (!manager.devices().empty()) {
      step = manager.register_task("count.cl", "count");
      launch();
    }
    manager.wait();
  }

  void launch() { manager.create_task(step).on(ceria::Target::device).spawn(inout(count)); }

  ceria::TaskManager manager;
  ceria::Buffer<std::size_t> count = manager.allocate<std::size_t>(1);
  ceria::Kernel step;
};

void report_cores(Session& session, const std::function<void(ceria::TaskManager&)>& pause) {
  Used used;
  const std::clock_t before = std::clock();
  const double wall = seconds([&] { pause(used.manager); });
  const double busy = static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
  session.report({.ceria = 100 * busy / wall,
                  .baseline_name = "limit",
                  .baseline = 2,
                  .bar = at_most(1),
                  .unit = "% of a core"});
}

void run(Session& session) {
  const auto sleep = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(session.size(2000, 200)));
  };
  session.work("idle for 2 s",
               [&] { report_cores(session, [&](ceria::TaskManager&) { sleep(); }); });
  session.work("one task sleeps for 2 s", [&] {
    report_cores(session, [&](ceria::TaskManager& manager) { manager.spawn(sleep).wait(); });
  });
  session.work("10 million tasks behind a slow one", [&] {
    const std::size_t tasks = session.size(10'000'000, 200'000);
    const double before = resident();
    ceria::TaskManager manager{{.devices = "none"}};
    const auto count = manager.allocate<std::size_t>(1);
    manager.spawn([&](Counts) { sleep(); }, inout(count));
    for (std::size_t task = 0; task < tasks; ++task) {
      manager.spawn([](Counts value) { ++value[0]; }, inout(count));
    }
    require(count.read()[0] == tasks, "the count of tasks");
    report_growth(session, resident() - before, 100e6);  // the pool of nodes never shrinks
  });
  session.work("100,000 steps that read one constant buffer", [&] {
    ceria::TaskManager manager{{.devices = "none"}};
    const auto constant = manager.allocate<std::size_t>(1);
    const auto count = manager.allocate<std::size_t>(1);
    const auto steps = [&](int number) {
      return seconds([&] {
               for (int step = 0; step < number; ++step) {
                 manager.spawn([](auto from, Counts to) { to[0] += from[0] + 1; }, in(constant),
                               inout(count));
               }
               manager.wait();
             }) /
             number;
    };
    const double few = session.median_of([&] { return steps(10'000); });
    session.report({.detail = "each",
                    .ceria = session.median_of([&] { return steps(100'000); }),
                    .baseline_name = "10,000 steps",
                    .baseline = few,
                    .bar = at_most(1.3)});
  });
  session.work("a million launches", [&] {
    session.device(ceria::Api::opencl);
    const std::size_t launches = session.size(1'000'000, 10'000);
    Used used;
    double before = 0;
    for (std::size_t launch = 0; launch < launches; ++launch) {
      before = launch == launches / 5 ? resident() : before;
      used.launch();
    }
    require(used.count.read()[0] == launches + 1, "the count of launches");
    report_growth(session, resident() - before, 8e6);
  });
  session.work("100 managers, one after another", [&] {
    double before = 0;
    for (int turn = 0; turn < 110; ++turn) {
      before = turn == 10 ? resident() : before;
      ceria::TaskManager manager{{.devices = "none"}};
      manager.fill(manager.allocate<int>(1 << 20), turn);
    }
    report_growth(session, resident() - before, 8e6);
  });
}

const Suite suite{"footprint", "cores and memory that a manager takes from its program", run};

}  // namespace
}  // namespace bench::footprint
