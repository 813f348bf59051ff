#include <ceria/ceria.hpp>

#include <cmath>
#include <deque>
#include <string>
#include <vector>

#include "examples/conjugate_gradients/solver.hpp"
#include "harness/bench.hpp"
#include "solver/cuda_solver.hpp"
#include "solver/parts.hpp"

namespace bench::solver {
namespace {

// Each run starts afresh. One stretch puts the data in place, and the next few are timed.
constexpr std::size_t stretch = 25;
constexpr std::size_t timed_stretches = 3;
constexpr double timed_iterations = stretch * timed_stretches;

struct Problem {
  explicit Problem(std::size_t side) : matrix(cg::poisson(side)) {}

  /// `run_stretch` iterates and fetches the state, as a stopping test does.
  [[nodiscard]] static Contender contender(const std::function<void()>& restart,
                                           const std::function<CgState()>& run_stretch,
                                           CgState& last) {
    return {.prepare = [=] { restart(), run_stretch(); },
            .run =
                [=, &last] {
                  for (std::size_t turn = 0; turn < timed_stretches; ++turn) {
                    last = run_stretch();
                  }
                },
            .verify =
                [&last] {
                  require(last.outcome == cg_running &&
                              last.iterations == (timed_stretches + 1) * stretch,
                          "the solver has stopped early");
                }};
  }

  /// The residual that the iterations carried along must be the true one.
  void check(std::vector<double> x, const CgState& last) const {
    for (double& value : x) {
      value *= first.length;
    }
    const double residual = cg::relative_residual(matrix, x, b);
    require(std::abs(residual - std::sqrt(last.rr)) < 1e-9 && last.rr != first.state[0].rr,
            "the true residual differs from the solver's");
  }

  const cg::Matrix matrix;
  const std::vector<double> b = std::vector<double>(matrix.rows(), 1);
  const cg::Variables first = cg::start(matrix, b, 0, UINT32_MAX);
};

struct Way {
  const char* name;
  ceria::Target target;
  bool replayed;
};

class OnCeria {
 public:
  OnCeria(const Problem& problem, const std::string& device, Way way)
      : problem_(problem),
        replayed_(way.replayed),
        variables_(problem.first),
        manager_({.devices = device}),
        solver_(manager_, problem.matrix, variables_, way.target) {}

  Contender contender() {
    const auto restart = [this] {
      manager_.wait();
      variables_ = problem_.first;
    };
    return Problem::contender(
        restart, [this] { return run_stretch(); }, last_);
  }

  void check() {
    manager_.wait();
    problem_.check(variables_.x, last_);
  }

 private:
  CgState run_stretch() {
    solver_.replay(replayed_ ? stretch : 0);
    for (std::size_t iteration = 0; !replayed_ && iteration < stretch; ++iteration) {
      solver_.submit();
    }
    return solver_.state();
  }

  const Problem& problem_;
  const bool replayed_;
  cg::Variables variables_;
  ceria::TaskManager manager_;
  cg::Solver solver_;
  CgState last_{};
};

void against_cuda([[maybe_unused]] Session& session, [[maybe_unused]] std::size_t side,
                  [[maybe_unused]] Repeats repeats, [[maybe_unused]] Bar replay_bar,
                  [[maybe_unused]] Bar submit_bar = {}) {
#if BENCH_HAS_CUDA
  const ceria::DeviceInfo device = session.device(ceria::Api::cuda);
  const Problem problem(side);
  CudaSolver peer(device.index, problem.matrix);
  CgState last{};
  const auto restart = [&] { peer.start(problem.first); };
  std::vector contenders{Problem::contender(
                             restart, [&] { return peer.loop(stretch); }, last),
                         Problem::contender(
                             restart, [&] { return peer.graph(stretch); }, last)};
  const std::vector<Way> ways{{"replayed on any processor", ceria::Target::any, true},
                              {"replayed on the device", ceria::Target::device, true},
                              {"submitted to any processor", ceria::Target::any, false},
                              {"submitted to the device", ceria::Target::device, false}};
  std::deque<OnCeria> ours;
  for (const Way& way : ways) {
    contenders.push_back(ours.emplace_back(problem, device.id, way).contender());
  }
  const std::vector<double> times = session.medians(contenders, repeats);

  problem.check(peer.x(), last);
  for (std::size_t index = 0; index < ways.size(); ++index) {
    ours[index].check();
    const bool replayed = ways[index].replayed;
    for (std::size_t baseline = 0; baseline < (replayed ? 2 : 1); ++baseline) {
      session.report({.detail = std::string("an iteration ") + ways[index].name,
                      .ceria = times[2 + index] / timed_iterations,
                      .baseline_name = baseline == 0 ? "CUDA loop" : "hand-captured graph",
                      .baseline = times[baseline] / timed_iterations,
                      .bar = baseline != 0 ? Bar{}
                             : replayed    ? replay_bar
                                           : submit_bar});
    }
  }
#else
  throw Missing("the CUDA solver needs nvcc");
#endif
}

void on_opencl(Session& session, std::size_t side, Repeats repeats) {
  const std::string device = session.device(ceria::Api::opencl).id;
  const Problem problem(side);
  OnCeria ours(problem, device, {"", ceria::Target::device, true});
  const double time = session.medians({ours.contender()}, repeats)[0];
  ours.check();
  session.report(
      {.detail = "an iteration replayed on the device", .ceria = time / timed_iterations});
}

void run(Session& session) {
  const std::size_t small = session.size(32, 12);
  const std::size_t large = session.size(256, 16);
  session.work("Poisson 32^3, CUDA", [&] {
    against_cuda(session, small, {15, 5}, at_most(1), at_most(1.5));
  });
  session.work("Poisson 256^3, CUDA", [&] { against_cuda(session, large, {3, 1}, at_most(1.05)); });
  session.work("Poisson 32^3, OpenCL", [&] { on_opencl(session, small, {15, 5}); });
  session.work("Poisson 256^3, OpenCL", [&] { on_opencl(session, large, {3, 1}); });
  measure_small_steps(session);
  measure_sums(session);
}

const Suite suite{"solver", "solvers, their small steps and their sums, beside hand-written CUDA",
                  run};

}  // namespace
}  // namespace bench::solver
