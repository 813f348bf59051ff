// The cholesky example, host to host, against one call of cuSOLVER between two copies.

#include "harness/bench.hpp"
#include "harness/parallel.hpp"

#ifdef CHOLESKY_HAS_CUDA
#include "examples/cholesky/cholesky.hpp"
#include "examples/cholesky/cuda_support.hpp"
#include "examples/cholesky/test_matrix.hpp"
#endif

namespace bench {
namespace {

#ifdef CHOLESKY_HAS_CUDA
using cholesky::check;

/// Copies only the lower triangle each way, and allocates nothing while it is timed.
class WholePotrf {
 public:
  explicit WholePotrf(const cholesky::Tiling& tiling) : tiling_(tiling) {}

  void run(double* host) {
    copy_tiles(host, cudaMemcpyHostToDevice);
    solver_.potrf(matrix_.get(), info_.get(), tiling_.order);
    copy_tiles(host, cudaMemcpyDeviceToHost);
    check(cudaStreamSynchronize(cudaStreamPerThread), "cudaStreamSynchronize");
  }

 private:
  void copy_tiles(double* host, cudaMemcpyKind kind) const {
    const std::size_t order = tiling_.order;
    const std::size_t pitch = order * sizeof(double);
    for (int j = 0; j < tiling_.tiles(); ++j) {
      for (int i = j; i < tiling_.tiles(); ++i) {
        double* tile = host + tiling_.offset(i, j);
        double* place = matrix_.get() + (j * order + i) * tiling_.tile;
        const std::size_t width = tiling_.size(i) * sizeof(double);
        const bool up = kind == cudaMemcpyHostToDevice;
        check(cudaMemcpy2DAsync(up ? place : tile, up ? pitch : width, up ? tile : place,
                                up ? width : pitch, width, tiling_.size(j), kind,
                                cudaStreamPerThread),
              "cudaMemcpy2DAsync");
      }
    }
  }

  cholesky::Tiling tiling_;
  cholesky::Solver solver_{cudaStreamPerThread};
  cholesky::DeviceArray<double> matrix_ =
      cholesky::device_array<double>(static_cast<std::size_t>(tiling_.order) * tiling_.order);
  cholesky::DeviceArray<int> info_ = cholesky::device_array<int>(1);
};

/// A manager that factors on one GPU, and the steps around each run.
struct Factoring {
  Factoring(const ceria::Config& config, int order)
      : manager(config), tiling{order, solver.tile_for(order)}, matrix{1.0 * order} {}

  /// Both contenders work on the very same host memory.
  [[nodiscard]] Contender on(const ceria::Buffer<double>& data, WholePotrf* baseline = nullptr) {
    const cholesky::TiledMatrix a{tiling, data};
    return {.prepare =
                [this, a] {
                  matrix.write(manager, a);
                  manager.wait();
                },
            .run =
                [this, a, baseline] {
                  if (baseline != nullptr) {
                    baseline->run(a.data.write().data());
                  } else {
                    solver.factor(a);
                    const auto on_the_host = a.data.read();
                  }
                },
            .verify =
                [this, a] {
                  const double residual = matrix.residual(manager, a);
                  require(residual <= cholesky::TestMatrix::tolerance(a.order), "the residual");
                  manager.wait();
                }};
  }

  ceria::TaskManager manager;
  const cholesky::Cholesky solver{manager, ceria::Target::device};
  const cholesky::Tiling tiling;
  const cholesky::TestMatrix matrix;
};

bool is_pinned(const ceria::Buffer<double>& data) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, data.read().data()), "cudaPointerGetAttributes");
  return attributes.type == cudaMemoryTypeHost;
}

void race(Session& session, Factoring& factoring, const ceria::Buffer<double>& data,
          Repeats repeats) {
  WholePotrf baseline(factoring.tiling);
  const auto times = session.medians({factoring.on(data), factoring.on(data, &baseline)}, repeats);
  session.report({.ceria = times[0],
                  .baseline_name = "copy, potrf, copy",
                  .baseline = times[1],
                  .bar = faster_by(1),
                  .note = std::string("both move the lower triangle, in ") +
                          (is_pinned(data) ? "pinned" : "ordinary") + " memory"});
}

void run_cholesky(Session& session) {
  const std::string device = session.device(ceria::Api::cuda).id;
  const int order = session.size(32'768, 4096);
  const std::string name = "n = " + std::to_string(order) + ", ";
  Factoring roomy({.devices = device}, order);
  const std::size_t elements = roomy.tiling.elements();
  session.work(name + "allocated buffer", [&] {
    race(session, roomy, roomy.manager.allocate<double>(elements), {.runs = 3});
  });

  std::vector<double> values;
  session.work(name + "std::vector", [&] {
    values = zeros<double>(elements);
    race(session, roomy, roomy.manager.borrow(values), {.runs = 3, .warm_ups = 0});
  });

  session.work(name + "device memory a quarter of the triangle", [&] {
    if (values.empty()) {
      values = zeros<double>(elements);
    }
    const std::size_t cap = elements * sizeof(double) / 4;
    Factoring tight({.devices = device, .device_memory = cap}, order);
    const auto data = tight.manager.borrow(values);
    const double time = session.medians({tight.on(data)}, {.runs = 1, .warm_ups = 0})[0];
    const ceria::Stats stats = tight.manager.stats();
    require(stats.evictions > 0 && stats.device_memory <= cap, "the cap was not kept");
    session.report({.ceria = time,
                    .note = "residual checked; " + std::to_string(stats.evictions) + " evictions"});
  });
}
#else
void run_cholesky(Session& session) { session.missing("built without cuSOLVER or OpenBLAS"); }
#endif

const Suite cholesky_suite{"cholesky", "tiled Cholesky, host to host", run_cholesky};

}  // namespace
}  // namespace bench
