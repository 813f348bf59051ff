// What registering a kernel file and checking a task's arguments cost.

#include "harness/bench.hpp"

#include <algorithm>
#include <ceria/ceria.hpp>
#include <cstdlib>
#include <filesystem>
#include <random>

namespace bench {
namespace {

/// An empty cache folder, removed at the end.
struct FreshCache {
  FreshCache() {
    if (mkdtemp(folder.data()) == nullptr) {
      throw std::runtime_error("cannot make " + folder);
    }
  }
  FreshCache(const FreshCache&) = delete;
  FreshCache& operator=(const FreshCache&) = delete;
  ~FreshCache() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  std::string folder = std::filesystem::temp_directory_path() / "ceria-bench-XXXXXX";
};

void verify_product(ceria::TaskManager& manager, const ceria::Kernel& product, unsigned salt) {
  constexpr unsigned n = 32;
  const std::vector<unsigned> threes(n * n, 3);
  std::vector<unsigned> result(n * n);
  const auto factor = manager.wrap(threes);
  manager.create_task(product).group_size({8, 8}).iterate(
      {n, n}, ceria::in(factor), ceria::in(factor), ceria::out(manager.wrap(result)), n);
  manager.wait();
  require(result == std::vector(n * n, 9 * n + salt), "the product");
}

/// One manager builds a program that no cache has seen, and another then finds it on disk.
/// The warm-up opens both devices and loads the compiler, so neither is in the figures.
void registration(Session& session, ceria::Api api, const char* file) {
  const FreshCache cache;
  const ceria::Config config{.devices = session.device(api).id, .cache_dir = cache.folder};
  ceria::TaskManager cold{config};
  ceria::TaskManager cached{config};
  std::random_device random;
  unsigned salt = 0;
  ceria::Kernel kernel;
  const auto contender = [&](ceria::TaskManager& manager) {
    return Contender{
        .run =
            [&] {
              kernel = manager.register_task(file, "tiled_product", {.defines = {{"SALT", salt}}});
            },
        .verify =
            [&] {
              verify_product(manager, kernel, salt);
              kernel = {};
            }};
  };
  std::vector contenders{contender(cold), contender(cached)};
  contenders[0].prepare = [&] { salt = random(); };
  const auto times = session.medians(contenders);
  require(cold.stats().programs_loaded == 0 && cached.stats().programs_compiled == 0,
          "the cold manager must compile, and the other must not");
  session.report({.ceria = times[1],
                  .baseline_name = "cold build",
                  .baseline = times[0],
                  .bar = faster_by(20)});
}

void run_kernels(Session& session) {
  session.work("cached registration, OpenCL",
               [&] { registration(session, ceria::Api::opencl, "tiled_product.cl"); });
  session.work("cached registration, CUDA",
               [&] { registration(session, ceria::Api::cuda, "tiled_product.cu"); });
}

const Suite kernels_suite{"kernels", "the program cache and the argument check", run_kernels};

}  // namespace
}  // namespace bench
