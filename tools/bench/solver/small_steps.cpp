// What it costs to go from one small kernel to the next, and to the host.

#include <ceria/ceria.hpp>

#include "small_steps_cl.hpp"
#include "solver/parts.hpp"

namespace bench::solver {
#if BENCH_HAS_CUDA
namespace {

class Steps {
 public:
  explicit Steps(Session& session) : session_(session), device_(session.device(ceria::Api::cuda)) {}

  void loop() {
    const int rounds = session_.size(5000, 50);
    const ceria::Graph round = manager_.record([&] {
      for (int kernel = 0; kernel < 3; ++kernel) {
        increment_.iterate(small_size, counters_);
      }
      task("last_of_four").iterate(small_size, counters_, left_);
    });
    const auto run = [&] { round.replay_while(left_, SIZE_MAX).wait(); };
    const auto times = session_.medians(
        {counting(rounds, 4 * rounds, run), cuda_while(device_.index, rounds)}, {9, 2});
    session_.report({.ceria = times[0] / rounds,
                     .baseline_name = "a graph's while node",
                     .baseline = times[1] / rounds,
                     .bar = at_most(0.6)});
  }

  void chain() {
    constexpr int length = 256;
    const int graphs = session_.size(40, 2);
    const int all = length * graphs;
    const ceria::Graph one = manager_.record([&] { increment_.iterate(small_size, counters_); });
    const auto times = session_.medians({counting(0, all, [&] { one.replay(all).wait(); }),
                                         cuda_chain(device_.index, length, graphs, false),
                                         cuda_chain(device_.index, length, graphs, true)},
                                        {9, 2});
    for (const bool early : {false, true}) {
      session_.report({.ceria = times[0] / all,
                       .baseline_name = early ? "a graph with early launch" : "a plain graph",
                       .baseline = times[early ? 2 : 1] / all,
                       .bar = early ? Bar{} : at_most(0.8)});
    }
  }

  void looks() {
    const int count = session_.size(500, 20);
    const auto x = manager_.allocate<double>(small_size);
    const auto total = manager_.allocate<double>(1);
    auto dot = task("dot_product");
    task("quarters").iterate(small_size, x);
    const auto view = [&] {
      for (int time = 1; time <= count; ++time) {
        increment_.spawn(left_);
        if (left_.read()[0] != time) {
          throw std::runtime_error("a view gave a wrong number");
        }
      }
    };
    const auto reduce_and_view = [&] {
      for (int time = 0; time < count; ++time) {
        manager_.fill(total, 0.0);
        dot.iterate(small_size, x, x, reduce(total, ceria::sum));
        if (total.read()[0] != small_size * 0.21875) {
          throw std::runtime_error("a view gave a wrong sum");
        }
      }
    };
    const auto times = session_.medians({counting(0, 0, view),
                                         {.run = reduce_and_view},
                                         cuda_looks(device_.index, count, false),
                                         cuda_looks(device_.index, count, true)},
                                        {9, 2});
    for (const bool reduces : {false, true}) {
      session_.report({.detail = reduces ? "after fill and reduce" : "after a kernel",
                       .ceria = times[reduces ? 1 : 0] / count,
                       .baseline_name = "kernel and copy",
                       .baseline = std::min(times[2], times[3]) / count,
                       .bar = at_most(reduces ? 1.6 : 1.3)});
    }
  }

 private:
  ceria::TaskBuilder<ceria::Kernel> task(const char* entry) {
    return manager_.create_task(manager_.register_source(small_steps_cl, entry))
        .on(ceria::Target::device);
  }

  Contender counting(int left, int expected, std::function<void()> run) {
    return {
        .prepare =
            [=, this] {
              manager_.fill(counters_, 0);
              manager_.fill(left_, left);
              manager_.wait();
            },
        .run = std::move(run),
        .verify = [=, this] { require(counters_.read()[0] == expected, "the count of kernels"); }};
  }

  Session& session_;
  const ceria::DeviceInfo device_;
  ceria::TaskManager manager_{{.devices = device_.id}};
  ceria::Buffer<int> counters_ = manager_.allocate<int>(small_size);
  ceria::Buffer<int> left_ = manager_.allocate<int>(1);
  ceria::TaskBuilder<ceria::Kernel> increment_ = task("increment");
};

}  // namespace

void measure_small_steps(Session& session) {
  session.work("an iteration of four small kernels under replay_while",
               [&] { Steps(session).loop(); });
  session.work("each of a replayed chain of small kernels", [&] { Steps(session).chain(); });
  session.work("a view of one number", [&] { Steps(session).looks(); });
}
#else
void measure_small_steps(Session& session) {
  session.work("small steps", [] { throw Missing("their baselines need nvcc"); });
}
#endif

}  // namespace bench::solver
