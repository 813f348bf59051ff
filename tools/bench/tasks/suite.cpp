// Tiny CPU tasks: Ceria beside Taskflow, oneTBB, OpenMP and StarPU.

#include <ceria/ceria.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/bench.hpp"
#include "tasks/metg.hpp"
#include "tasks/runtimes.hpp"

namespace bench::tasks {

#ifndef BENCH_HAS_TASKFLOW
constexpr const char* no_taskflow = "built without Taskflow: run tools/fetch-peers";
std::unique_ptr<Runtime> taskflow_async(TaskGraph& /*graph*/) { throw Missing(no_taskflow); }
std::unique_ptr<Runtime> taskflow_rerun(TaskGraph& /*graph*/) { throw Missing(no_taskflow); }
EmptyTasks taskflow_empty_tasks(int /*threads*/) { throw Missing(no_taskflow); }
#endif
#ifndef BENCH_HAS_OPENMP
std::unique_ptr<Runtime> openmp_depend(TaskGraph& /*graph*/) {
  throw Missing("built without OpenMP");
}
#endif
#ifndef BENCH_HAS_STARPU
std::unique_ptr<Runtime> starpu_inferred(TaskGraph& /*graph*/) {
  throw Missing("built without StarPU: run tools/fetch-peers");
}
#endif

/// Across two cache lines its loop is a fifth slower, so builds would differ by their layout.
[[gnu::noinline, gnu::aligned(64)]] void add_one(std::span<float> values) {
  for (float& value : values) {
    value += 1;
  }
}

namespace {

/// The suite's works on one number of threads.
class Works {
 public:
  Works(Session& session, int threads) : session_(session), threads_(threads) {}

  void metg(Pattern pattern, const std::string& name) {
    struct Peer {
      const char* name;
      MakeRuntime* make;
      MakeRuntime* ours;
      Bar bar;
    };
    const bool judged = pattern != Pattern::trivial && pattern != Pattern::all;
    std::vector<Peer> peers{{"Taskflow async", taskflow_async, ceria_inferred,
                             at_most(pattern == Pattern::stencil ? 0.3 : 1)},
                            {"Taskflow rerun", taskflow_rerun, ceria_replayed, at_most(0.8)},
                            {"oneTBB flow graph", tbb_flow_graph, ceria_inferred, {}},
                            {"OpenMP depend", openmp_depend, ceria_inferred, at_most(0.5)}};
    if (judged) {  // StarPU's runs take most of the suite's time
      peers.push_back({"StarPU", starpu_inferred, ceria_inferred, at_most(0.1)});
    }

    TaskGraph graph(pattern, threads_, session_.size(1000, 20));
    std::map<MakeRuntime*, double> found;
    const auto metg_of = [&](MakeRuntime* make) {
      if (!spin_seconds_) {
        spin_seconds_ = seconds_per_spin(threads_);
      }
      if (!found.contains(make)) {
        found[make] = find_metg(make, graph, *spin_seconds_, session_.size(7, 1));
      }
      return found[make];
    };
    for (const Peer& peer : peers) {
      const char* how = peer.ours == ceria_replayed ? ", replayed against " : ", inferred against ";
      work("METG(50%), " + name + how + peer.name, [&] {
        const double theirs = metg_of(peer.make);
        session_.report({.ceria = metg_of(peer.ours),
                         .baseline_name = peer.name,
                         .baseline = theirs,
                         .bar = judged ? peer.bar : Bar{}});
      });
    }
  }

  void empty_tasks(bool chained) {
    const std::size_t count = session_.size(1'000'000, 10'000);
    const auto time_of = [&](const EmptyTasks& run) {
      Tally tally;
      wait_until_quiet();
      run(count / 10, chained, tally);
      const Contender contender{
          .prepare = [&] { tally.take(); },
          .run = [&] { run(count, chained, tally); },
          .verify = [&] { require(tally.take() == count, "not every task ran once"); }};
      return session_.medians({contender}, {.runs = 3, .warm_ups = 0}).front();
    };
    work(std::string("a million empty tasks, ") + (chained ? "chained" : "independent"), [&] {
      const double theirs = time_of(taskflow_empty_tasks(threads_));
      session_.report({.ceria = time_of(ceria_empty_tasks(threads_)),
                       .baseline_name = "Taskflow async",
                       .baseline = theirs,
                       .bar = at_most(1)});
    });
  }

  void loop(int exponent, std::size_t count) {
    work("iterate over 10^" + std::to_string(exponent) + " floats", [&] {
      std::vector<float> values(count);
      const int repeats = std::clamp<int>(session_.size(200'000'000, 1'000'000) / count, 1, 300);
      float expected = 0;
      const auto time_of = [&](const ParallelLoop& run) {
        wait_until_quiet();
        const double time = session_.median_of(
            [&] {
              expected += static_cast<float>(repeats);
              return seconds([&] { run(values, repeats); });
            },
            {.runs = 9, .warm_ups = 2});
        // Every run shows in the sums. Checking between runs would send the threads to sleep.
        require(std::count(values.begin(), values.end(), expected) == std::ssize(values),
                "not every index ran once");
        return time / repeats;
      };
      const double theirs = time_of(tbb_loop(threads_));
      session_.report({.ceria = time_of(ceria_loop(threads_)),
                       .baseline_name = "tbb::parallel_for with affinity",
                       .baseline = theirs,
                       .bar = at_most(1.1)});
    });
  }

  /// `tasks` tasks that all read one constant, and add it to `places` counters in turn.
  struct Load {
    std::size_t tasks;
    std::size_t places;
    bool slices = false;
  };

  void scaling(const std::string& what, Load small, Load large) {
    work("cost of a task with 10x the " + what, [&] {
      wait_until_quiet();
      ceria::TaskManager manager({.cpu_workers = threads_, .devices = "none"});
      small.tasks /= session_.size(1, 10);
      large.tasks /= session_.size(1, 10);
      const auto times = session_.medians({counting(manager, large), counting(manager, small)},
                                          {.runs = 3, .warm_ups = 1});
      const auto describe = [](const Load& load) {
        return std::to_string(load.tasks) + " tasks on " + std::to_string(load.places) +
               (load.slices ? " slices" : " buffers");
      };
      session_.report({.ceria = times[0] / static_cast<double>(large.tasks),
                       .baseline_name = "Ceria with " + describe(small),
                       .baseline = times[1] / static_cast<double>(small.tasks),
                       .bar = at_most(1.3),
                       .note = describe(large)});
    });
  }

 private:
  void work(const std::string& name, const std::function<void()>& body) {
    session_.work(std::to_string(threads_) + " threads, " + name, [&] {
      if (!session_.quick() && cpu_cores() < threads_) {
        throw Missing("this process may use only " + std::to_string(cpu_cores()) + " cores");
      }
      body();
    });
  }

  static Contender counting(ceria::TaskManager& manager, Load load) {
    const auto one = manager.allocate<Cell>(1);
    one.write().front().tag = 1;
    const auto whole = manager.allocate<Cell>(load.slices ? load.places : 0);
    std::vector<ceria::Buffer<Cell>> counters(load.places);
    for (std::size_t i = 0; i < load.places; ++i) {
      counters[i] = load.slices ? whole.slice(i, 1) : manager.allocate<Cell>(1);
    }
    const auto run = [&manager, one, counters, load] {
      const auto add = [](std::span<const Cell> from, std::span<Cell> to) {
        to.front().tag += from.front().tag;
      };
      for (std::size_t i = 0; i < load.tasks; ++i) {
        manager.spawn(add, in(one), inout(counters[i % load.places]));
      }
      manager.wait();
    };
    const auto verify = [counters, load] {
      for (const auto& counter : counters) {
        require(std::exchange(counter.write().front().tag, 0) == load.tasks / load.places,
                "a counter misses a task");
      }
    };
    return {.run = run, .verify = verify};
  }

  Session& session_;
  int threads_;
  std::optional<double> spin_seconds_;
};

void run_tasks(Session& session) {
  for (const int threads : session.size(std::vector{8, 16}, std::vector{2})) {
    Works works(session, threads);
    works.metg(Pattern::trivial, "trivial");
    works.metg(Pattern::chain, "chain");
    works.metg(Pattern::stencil, "stencil");
    works.metg(Pattern::fft, "fft");
    works.metg(Pattern::all, "all");
    works.empty_tasks(false);
    works.empty_tasks(true);
    std::size_t count = 10'000;
    for (int exponent = 4; exponent <= session.size(8, 5); ++exponent, count *= 10) {
      works.loop(exponent, count);
    }
    works.scaling("tasks", {50'000, 100}, {500'000, 100});
    works.scaling("buffers", {100'000, 1000}, {100'000, 10'000});
    works.scaling("slices of one buffer", {100'000, 1000, true}, {100'000, 10'000, true});
  }
}

const Suite tasks_suite{"tasks", "tiny CPU tasks beside Taskflow, oneTBB, OpenMP and StarPU",
                        run_tasks};

}  // namespace
}  // namespace bench::tasks
