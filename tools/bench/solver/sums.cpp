// Repeatable sums, alone and in a whole simulation.

#include <ceria/ceria.hpp>

#include <cmath>

#include "examples/implicit_heat/conduction.hpp"
#include "small_steps_cl.hpp"
#include "solver/parts.hpp"

namespace bench::solver {
namespace {

constexpr int products = 10;

void add_products(ceria::Block block, std::span<const double> x, std::span<const double> y,
                  std::span<double> total) {
  double sum = 0;
  for (std::size_t i = block.begin[0]; i < block.end[0]; ++i) {
    sum += x[i] * y[i];
  }
  total[0] += sum;
}

class DotProduct {
 public:
  DotProduct(const Session& session, const std::string& devices)
      : length(session.size(std::size_t{1} << 26U, std::size_t{1} << 16U)),
        manager_({.devices = devices}),
        target_(devices == "none" ? ceria::Target::cpu : ceria::Target::device) {
    for (const auto& buffer : {x_, y_}) {
      task("quarters").iterate(length, buffer);
    }
  }

  /// A sum into more than 64 elements is not exact.
  Contender contender(bool by_file, std::size_t elements = 1) {
    const auto total = manager_.allocate<double>(elements);
    return {.prepare = [=, this] { manager_.fill(total, 0.0).wait(); },
            .run =
                [=, this] {
                  ceria::Task last;
                  for (int time = 0; time < products; ++time) {
                    last = by_file ? dot_.iterate(length, x_, y_, reduce(total, ceria::sum))
                                   : manager_.iterate(add_products, length, in(x_), in(y_),
                                                      reduce(total, ceria::sum));
                  }
                  last.wait();
                },
            .verify = [=, this] { require(total.read()[0] == expected, "the dot product"); }};
  }

  const std::size_t length;
  const double expected = products * static_cast<double>(length) * 0.21875;

 private:
  ceria::TaskBuilder<ceria::Kernel> task(const char* entry) {
    return manager_.create_task(manager_.register_source(small_steps_cl, entry)).on(target_);
  }

  ceria::TaskManager manager_;
  const ceria::Target target_;
  ceria::Buffer<double> x_ = manager_.allocate<double>(length, ceria::Usage::scratch);
  ceria::Buffer<double> y_ = manager_.allocate<double>(length, ceria::Usage::scratch);
  ceria::TaskBuilder<ceria::Kernel> dot_ = task("dot_product");
};

void dot_on_workers(Session& session) {
  DotProduct dot(session, "none");
  const auto times = session.medians(
      {dot.contender(true), dot.contender(false), dot.contender(false, 65)}, {7, 1});
  for (const bool by_file : {true, false}) {
    session.report({.detail = by_file ? "by CERIA_SUM" : "by a callable",
                    .ceria = times[by_file ? 0 : 1] / products,
                    .baseline_name = "a callable whose sum is not repeatable",
                    .baseline = times[2] / products,
                    .bar = at_most(1.1)});
  }
}

#if BENCH_HAS_CUDA
void dot_on_cuda(Session& session) {
  const ceria::DeviceInfo device = session.device(ceria::Api::cuda);
  DotProduct dot(session, device.id);
  const auto times = session.medians(
      {dot.contender(true), cuda_dot(device.index, dot.length, products, dot.expected)}, {7, 1});
  session.report({.ceria = times[0] / products,
                  .baseline_name = "CUDA with atomics",
                  .baseline = times[1] / products,
                  .bar = at_most(1.1)});
}

/// `published` is TeaLeaf's result, which both must have to `allowed` of it.
void heat(Session& session, int cells, double published, double allowed, Repeats repeats, Bar bar) {
  const ceria::DeviceInfo device = session.device(ceria::Api::cuda);
  ceria::TaskManager manager{{.devices = device.id}};
  const implicit_heat::Conduction problem(manager, cells, ceria::Target::any);
  double total = 0;
  std::vector<Contender> contenders{{.run = [&] {
    problem.whole.replay();
    total = problem.total.read()[0];
  }}};
  contenders.push_back(cuda_heat(device.index, cells, true, total));
  if (repeats.runs > 1) {  // a look is nothing beside the iterations of a large plate
    contenders.push_back(cuda_heat(device.index, cells, false, total));
  }
  for (Contender& contender : contenders) {
    contender.verify = [&] {
      require(std::abs(total / published - 1) < allowed, "the sum of heat");
    };
  }
  const auto times = session.medians(contenders, repeats);
  session.report({.ceria = times[0],
                  .baseline_name = "a CUDA loop that looks",
                  .baseline = std::min(times[1], times.back()),
                  .bar = bar,
                  .note = std::to_string(problem.iterations.read()[0]) + " iterations"});
}
#endif

}  // namespace

void measure_sums(Session& session) {
  session.work("a repeatable dot product of 2^26 doubles, workers",
               [&] { dot_on_workers(session); });
#if BENCH_HAS_CUDA
  session.work("a repeatable dot product of 2^26 doubles, CUDA", [&] { dot_on_cuda(session); });
  session.work("implicit_heat, 250 cells", [&] {
    heat(session, 250, 106.27221178646569, 1e-9, {7, 2}, faster_by(2));
  });
  session.work("implicit_heat, 4000 cells", [&] {
    heat(session, session.size(4000, 10), session.size(95.462351583362249, 157.55084183279294),
         1e-5, {1, 0}, at_most(1.05));
  });
#endif
}

}  // namespace bench::solver
