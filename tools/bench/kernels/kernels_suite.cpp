// What registering a kernel file and checking a task's arguments cost.

#include "TaskManager/kernel/argument_check.hpp"
#include "harness/bench.hpp"
#include "harness/fresh_cache.hpp"

#include <array>
#include <ceria/ceria.hpp>
#include <random>

namespace bench {
namespace {

void verify_product(ceria::TaskManager& manager, const ceria::Kernel& product, unsigned salt) {
  constexpr unsigned n = 32;
  const std::vector<unsigned> threes(n * n, 3);
  std::vector<unsigned> result(n * n);
  const auto factor = manager.wrap(threes);
  manager.create_task(product)
      .on(ceria::Target::device)
      .group_size({8, 8})
      .iterate({n, n}, ceria::in(factor), ceria::in(factor), ceria::out(manager.wrap(result)), n);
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

/// Checks `(in(a), in(b), discard(c), 2.5, 1000)` against `(const float*, const float*, float*,
/// float, uint)`, so that both numbers need converting.
void argument_check(Session& session) {
  using namespace ceria::detail;
  const Type real{Scalar::f32, 1, 4};
  const Parameter input{Parameter::Kind::buffer, "input", "float", real, true};
  const Signature signature{"blend",
                            {input,
                             input,
                             {Parameter::Kind::buffer, "output", "float", real},
                             {Parameter::Kind::value, "weight", "float", real},
                             {Parameter::Kind::value, "count", "uint", {Scalar::u32, 1, 4}}}};
  Variant variant;
  variant.signature = &signature;
  variant.side = Side::opencl;

  const ceria::Buffer<float> buffer;
  const double weight = 2.5;
  int count = 1000;
  const std::array arguments{erase(ceria::in(buffer)), erase(ceria::in(buffer)),
                             erase(ceria::discard(buffer)), erase(weight), erase(count)};
  const int checks = session.size(1'000'000, 1000);
  const auto run = [&] {
    for (int i = 0; i < checks; ++i) {
      check_arguments(variant, arguments, 1000);
    }
  };
  const double time = session.medians({{.run = run}})[0];

  count = -1;
  bool refused = false;
  try {
    check_arguments(variant, arguments, 1000);
  } catch (const ceria::Error&) {
    refused = true;
  }
  require(refused, "the check lets -1 pass as a uint");
  session.report({.ceria = time / checks,
                  .baseline_name = "allowance",
                  .baseline = 0.2e-6,
                  .bar = at_most(1),
                  .note = "three buffers and two converted numbers"});
}

void run_kernels(Session& session) {
  session.work("argument check, each submission", [&] { argument_check(session); });
  session.work("cached registration, OpenCL",
               [&] { registration(session, ceria::Api::opencl, "tiled_product.cl"); });
  session.work("cached registration, CUDA",
               [&] { registration(session, ceria::Api::cuda, "tiled_product.cu"); });
}

const Suite kernels_suite{"kernels", "the program cache and the argument check", run_kernels};

}  // namespace
}  // namespace bench
