// What a launch costs: chains of tiny dependent kernels, and a stream through CUDA.

#include "harness/bench.hpp"
#include "harness/parallel.hpp"
#include "peers.hpp"

#include <algorithm>
#include <ceria/ceria.hpp>

namespace bench::launch {
namespace {

constexpr Repeats chain_repeats{.runs = 9, .warm_ups = 2};

class CeriaChain final : public Chain {
 public:
  enum class Mode { submit, replay };

  CeriaChain(const ceria::DeviceInfo& device, int length, Mode mode)
      : manager_({.devices = device.id}),
        increment_(manager_.register_task(
            device.api == ceria::Api::cuda ? "launch_kernels.cu" : "launch_kernels.cl",
            "increment")),
        length_(length),
        mode_(mode) {
    if (mode == Mode::replay) {
      graph_ = manager_.record([this] { submit(); });
    }
  }

  void run() override {
    if (mode_ == Mode::replay) {
      graph_.replay();
    } else {
      submit();
    }
    manager_.wait();
  }

  std::vector<unsigned> counters() override {
    const auto view = counters_.read();
    return {view.begin(), view.end()};
  }

 private:
  void submit() {
    auto task = manager_.create_task(increment_).on(ceria::Target::device);
    for (int i = 0; i < length_; ++i) {
      task.iterate(counter_count, ceria::inout(counters_));
    }
  }

  ceria::TaskManager manager_;
  ceria::Kernel increment_;
  ceria::Buffer<unsigned> counters_ = manager_.allocate<unsigned>(counter_count);
  ceria::Graph graph_;
  int length_;
  Mode mode_;
};

Contender contender(Chain& chain, int length) {
  return {.run = [&chain] { chain.run(); },
          .verify =
              [&chain, length, expected = 0U]() mutable {
                expected += length;
                require(chain.counters() == std::vector(counter_count, expected),
                        "the chain's counters");
              }};
}

/// Times Ceria and a bare baseline in turns, reports them, and returns Ceria's time per kernel.
double compare(Session& session, int length, Chain& ours, const char* name, Chain& bare, Bar bar) {
  const auto times =
      session.medians({contender(ours, length), contender(bare, length)}, chain_repeats);
  session.report({.detail = "each",
                  .ceria = times[0] / length,
                  .baseline_name = name,
                  .baseline = times[1] / length,
                  .bar = bar});
  return times[0] / length;
}

/// A peer runs alone, as its workers may spin.
[[maybe_unused]] void compare_peer(Session& session, int length, double ours, const char* name,
                                   Chain& peer, Bar bar) {
  const double time = session.medians({contender(peer, length)})[0];
  session.report({.detail = "each",
                  .ceria = ours,
                  .baseline_name = name,
                  .baseline = time / length,
                  .bar = bar});
}

void opencl_chain(Session& session, int length) {
  const ceria::DeviceInfo device = session.device(ceria::Api::opencl);
  [[maybe_unused]] const double ours = compare(
      session, length, *std::make_unique<CeriaChain>(device, length, CeriaChain::Mode::submit),
      "bare loop", *plain_opencl_chain(device, length), at_most(1.1));
#ifdef BENCH_LAUNCH_STARPU
  compare_peer(session, length, ours, "StarPU", *starpu_chain(device, length), faster_by(1.8));
#else
  session.missing("built without StarPU");
#endif
}

void cuda_chain(Session& session, [[maybe_unused]] int length,
                [[maybe_unused]] CeriaChain::Mode mode) {
  [[maybe_unused]] const ceria::DeviceInfo device = session.device(ceria::Api::cuda);
#if BENCH_HAS_CUDA
  CeriaChain chain(device, length, mode);
  if (mode == CeriaChain::Mode::replay) {
    compare(session, length, chain, "hand-captured graph", *cuda_graph_chain(length), at_most(1.2));
    return;
  }
  [[maybe_unused]] const double ours =
      compare(session, length, chain, "bare loop", *plain_cuda_chain(length), at_most(1.1));
#ifdef BENCH_LAUNCH_CUDASTF
  compare_peer(session, length, ours, "CUDASTF", *cudastf_chain(length), faster_by(1));
#else
  session.missing("built without CUDASTF");
#endif
#else
  session.missing("built without nvcc");
#endif
}

void cuda_stream(Session& session) {
  ceria::TaskManager manager{{.devices = session.device(ceria::Api::cuda).id}};
  const ceria::Kernel light = manager.register_task("launch_kernels.cu", "light");
  const std::size_t count = session.size(1 << 28, 1 << 20);
  std::vector<float> from = zeros<float>(count);
  std::vector<float> to = zeros<float>(count);
  generate(from, [](std::size_t i) { return static_cast<float>(i % 1'000'003); });
  const auto right = [&](std::size_t i) { return to[i] == 2 * from[i] + 1; };
  const auto checked = [&](std::function<void()> run) {
    return Contender{.prepare = [&] { generate(to, [](std::size_t) { return 0.F; }); },
                     .run = std::move(run),
                     .verify = [&] { require_each(count, right, "the output"); }};
  };

  std::vector<Contender> contenders{checked([&] {
    manager.create_task(light)
        .on(ceria::Target::device)
        .iterate(count, ceria::split(ceria::in(manager.wrap(from))),
                 ceria::split(ceria::discard(manager.wrap(to))), ceria::piece_size);
    manager.wait();
  })};
#ifdef BENCH_LAUNCH_CUDASTF
  for (const std::size_t chunks : {1, 32}) {
    contenders.push_back(checked([&, chunks] { cudastf_stream(from, to, chunks); }));
  }
#endif
  const std::vector<double> times = session.medians(contenders, {.runs = 3});
  if (times.size() == 1) {
    session.report({.ceria = times[0]});
    session.missing("built without CUDASTF");
    return;
  }
  session.report({.ceria = times[0],
                  .baseline_name = "CUDASTF",
                  .baseline = std::min(times[1], times[2]),
                  .bar = faster_by(3),
                  .note = "CUDASTF at the better of 1 and 32 chunks"});
}

void run_launch(Session& session) {
  using Mode = CeriaChain::Mode;
  const int length = session.size(10'000, 100);
  const std::string chain = "chain of " + std::to_string(length) + " kernels, ";
  session.work(chain + "CUDA", [&] { cuda_chain(session, length, Mode::submit); });
  session.work(chain + "replayed on CUDA", [&] { cuda_chain(session, length, Mode::replay); });
  session.work(session.size<std::string>("1 GiB", "4 MiB") + " in and out from std::vector, CUDA",
               [&] { cuda_stream(session); });
  session.work(chain + "OpenCL", [&] { opencl_chain(session, length); });
}

const Suite launch_suite{"launch", "chains of tiny kernels, replay, and a stream through CUDA",
                         run_launch};

}  // namespace
}  // namespace bench::launch
