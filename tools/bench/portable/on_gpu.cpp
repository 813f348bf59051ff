// One .cl file under CUDA, beside what NVIDIA's compilers make of the same kernels.

#include "by_nvcc.hpp"
#include "cases.hpp"

#include <algorithm>

namespace bench::portable {
namespace {

/// The data stays on the device, and the results are fetched outside the timing.
void compare_with_nvcc(Session& session, const Case& given) {
  constexpr int launches = 50;
  ceria::TaskManager manager{{.devices = session.device(ceria::Api::cuda).id}};
  Problem problem(session, given);
  std::vector<float> theirs = problem.expected;
  const auto out = manager.allocate<float>(theirs.size());
  problem.run_plain();
  const auto lent =
      std::tuple(manager.wrap(problem.a), manager.wrap(problem.b), manager.wrap(problem.index));

  std::vector<Contender> contenders;
  for (const bool unchecked : {false, true}) {
    const ceria::Kernel kernel =
        manager.register_task("portable.cl", given.name, {.unchecked = unchecked});
    contenders.push_back({.run = [&, kernel] {
      const auto& [a, b, index] = lent;
      ceria::Task last;
      for (int launch = 0; launch < launches; ++launch) {
        last = manager.create_task(kernel)
                   .on(ceria::Target::device)
                   .iterate(problem.range, in(a), in(b), in(index), inout(out), problem.n);
      }
      last.wait();
    }});
  }
#if BENCH_HAS_CUDA
  const by_nvcc::Run run =
      by_nvcc::kernel(given.name, problem.a, problem.b, problem.index, theirs, problem.n);
  contenders.push_back({.run = [&] { run(launches, false); }});
  run(1, true);
  problem.verify(theirs);
#endif
  for (const Contender& ours : std::span(contenders).first(2)) {
    manager.fill(out, 0.F);
    ours.run();
    problem.verify(out.read());
  }
  const std::vector<double> times = session.medians(contenders, {.runs = 5});
  session.report({.ceria = times[0] / launches,
                  .baseline_name = "unchecked",
                  .baseline = times[1] / launches,
                  .bar = at_most(1.1)});
  if (times.size() == 2) {
    session.missing("built without nvcc");
    return;
  }
  session.report({.ceria = times[0] / launches,
                  .baseline_name = "nvcc",
                  .baseline = times[2] / launches,
                  .bar = at_most(1.1)});
}

/// With this option a CUDA file goes to NVRTC, and not to Ceria's own compiler.
ceria::Kernel by_nvrtc(ceria::TaskManager& manager) {
  return manager.register_task("add_one.cu", "add_one", {.options = {"-lineinfo"}});
}

void compare_chains(Session& session, bool replayed) {
  const int length = session.size(10'000, 100);
  ceria::TaskManager manager{{.devices = session.device(ceria::Api::cuda).id}};
  const auto values = manager.allocate<float>(32);
  float expected = 0;
  std::vector<Contender> contenders;
  for (const ceria::Kernel& kernel :
       {manager.register_task("add_one.cl", "add_one"), by_nvrtc(manager)}) {
    const auto submit = [&, kernel] {
      for (int launch = 0; launch < length; ++launch) {
        manager.create_task(kernel).on(ceria::Target::device).iterate(values.size(), inout(values));
      }
    };
    const auto run = [&, submit, graph = replayed ? manager.record(submit) : ceria::Graph()] {
      replayed ? static_cast<void>(graph.replay()) : submit();
      manager.wait();
    };
    contenders.push_back({.run = run, .verify = [&] {
                            expected += static_cast<float>(length);
                            require(values.read()[31] == expected, "the chain's sums");
                          }});
  }
  const std::vector<double> times = session.medians(contenders, {.runs = 9, .warm_ups = 2});
  session.report({.detail = "each",
                  .ceria = times[0] / length,
                  .baseline_name = "a .cu file by NVRTC",
                  .baseline = times[1] / length,
                  .bar = at_most(1.05)});
}

void count_transfers(Session& session) {
  static_cast<void>(session.device(ceria::Api::cuda));
  ceria::TaskManager manager{{.devices = "auto"}};
  const auto values = manager.allocate<float>(session.size(16 << 20, 1 << 10));
  for (const ceria::Kernel& kernel :
       {manager.register_task("add_one.cl", "add_one"), by_nvrtc(manager)}) {
    manager.create_task(kernel)
        .on(ceria::Target::device)
        .iterate(values.size(), inout(values))
        .wait();
  }
  const ceria::Stats stats = manager.stats();
  require(std::ranges::count(values.read(), 2.F) == std::ssize(values), "the sums");
  session.report({.ceria = static_cast<double>(stats.bytes_uploaded + stats.bytes_downloaded),
                  .baseline_name = "the buffer",
                  .baseline = static_cast<double>(values.size_bytes()),
                  .bar = at_most(0),
                  .unit = "B"});
}

}  // namespace

void on_gpu(Session& session) {
  for (const Case& given : cases) {
    session.work(given.name + std::string(" on the GPU"),
                 [&] { compare_with_nvcc(session, given); });
  }
  session.work("a .cl file's chain of launches", [&] { compare_chains(session, false); });
  session.work("a .cl file's chain, replayed", [&] { compare_chains(session, true); });
  session.work("bytes moved for .cl then .cu", [&] { count_transfers(session); });
}

}  // namespace bench::portable
