// <ceria/algorithms.hpp> on 32-bit numbers that a kernel has left on the device, from the call
// until its task has ended; and on the workers alone.

#include "by_cub.hpp"
#include "harness/bench.hpp"
#include "scrambled_cl.hpp"

#include <ceria/ceria.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <string>
#include <vector>

namespace {

using Number = std::uint32_t;
using Numbers = std::vector<Number>;
using Result = std::span<const Number>;

/// Random numbers, of which only the bits in `mask` may be set.
struct Input {
  Number seed;
  Number mask;
};
constexpr Input first_input{1, ~0U};
constexpr Input flags_input{2, 1};
constexpr Input values_input{3, ~0U};

Number scrambled(Number index, Input input) {
  Number x = index + input.seed * 0x9e3779b9U;
  x = (x ^ x >> 16U) * 0x85ebca6bU;
  x = (x ^ x >> 13U) * 0xc2b2ae35U;
  return (x ^ x >> 16U) & input.mask;
}

Numbers on_host(std::size_t size, Input input) {
  Numbers numbers(size);
  for (Number i = 0; i < size; ++i) {
    numbers[i] = scrambled(i, input);
  }
  return numbers;
}

void verify_scan(Result sums) {
  bool right = true;
  for (Number i = 0, sum = 0; i < sums.size(); sum += scrambled(i++, first_input)) {
    right &= sums[i] == sum;
  }
  bench::require(right, "the sums are wrong");
}

void verify_compaction(Result to, Number count) {
  bool right = true;
  Number kept = 0;
  for (Number i = 0; i < to.size(); ++i) {
    const Number flag = scrambled(i, flags_input);
    right &= flag == 0 || to[kept] == scrambled(i, first_input);
    kept += flag;
  }
  bench::require(right && kept == count, "the wrong elements were kept");
}

/// The keys all differ, and a sum over the pairs shows that each has kept its value.
void verify_sort(Result keys, Result values) {
  const auto print = [](Number key, Number value) {
    const std::uint64_t pair = (std::uint64_t{key} << 32U | value) * 0x9e3779b97f4a7c15U;
    return (pair ^ pair >> 29U) * pair;
  };
  std::uint64_t difference = 0;
  for (Number i = 0; i < keys.size(); ++i) {
    difference += print(keys[i], values[i]);
    difference -= print(scrambled(i, first_input), scrambled(i, values_input));
  }
  bench::require(std::ranges::is_sorted(keys) && difference == 0, "the pairs are not sorted");
}

/// Ceria's side: one manager, with a device or without.
class Ours {
 public:
  Ours(const std::string& device, std::size_t size)
      : manager_({.devices = device}),
        first_(numbers(size)),
        second_(numbers(size)),
        result_(numbers(size)),
        count_(numbers(1)) {
    if (device != "none") {
      make_ = manager_.register_source(bench::scrambled_cl, "scrambled");
    }
  }

  bench::Contender scan() {
    make(first_, first_input);
    return {.run = [this] { ceria::exclusive_scan(manager_, first_, result_).wait(); },
            .verify = [this] { verify_scan(result_.read()); }};
  }

  bench::Contender compact() {
    make(first_, first_input);
    make(second_, flags_input);
    make(result_, values_input);
    return {.run = [this] { ceria::compact(manager_, first_, second_, result_, count_).wait(); },
            .verify = [this] { verify_compaction(result_.read(), count_.read()[0]); }};
  }

  bench::Contender sort_by_key() {
    const auto prepare = [this] {
      make(first_, first_input);
      make(second_, values_input);
    };
    return {prepare, [this] { ceria::sort_by_key(manager_, first_, second_).wait(); },
            [this] { verify_sort(first_.read(), second_.read()); }};
  }

 private:
  ceria::Buffer<Number> numbers(std::size_t size) {
    return manager_.allocate<Number>(size, ceria::Usage::scratch);
  }

  void make(const ceria::Buffer<Number>& buffer, Input input) {
    if (make_) {
      manager_.create_task(make_)
          .on(ceria::Target::device)
          .iterate(buffer.size(), ceria::discard(buffer), input.seed, input.mask)
          .wait();
    } else {
      std::ranges::copy(on_host(buffer.size(), input), buffer.write().begin());
    }
  }

  ceria::TaskManager manager_;
  ceria::Buffer<Number> first_;
  ceria::Buffer<Number> second_;
  ceria::Buffer<Number> result_;
  ceria::Buffer<Number> count_;
  ceria::Kernel make_;
};

enum class Algorithm { scan, compact, sort_by_key };

bench::Contender by_ceria(Algorithm algorithm, Ours& ours) {
  return algorithm == Algorithm::scan      ? ours.scan()
         : algorithm == Algorithm::compact ? ours.compact()
                                           : ours.sort_by_key();
}

bench::Contender by_cub([[maybe_unused]] Algorithm algorithm, [[maybe_unused]] int device,
                        [[maybe_unused]] std::size_t size) {
#if BENCH_HAS_CUDA
  const auto cub = std::make_shared<bench::Cub>(
      device, on_host(size, first_input),
      on_host(size, algorithm == Algorithm::compact ? flags_input : values_input));
  if (algorithm == Algorithm::scan) {
    return {{}, [cub] { cub->scan(); }, [cub] { verify_scan(cub->first_result()); }};
  }
  if (algorithm == Algorithm::compact) {
    return {{},
            [cub] { cub->compact(); },
            [cub] { verify_compaction(cub->first_result(), cub->count()); }};
  }
  return {{},
          [cub] { cub->sort_by_key(); },
          [cub] { verify_sort(cub->first_result(), cub->second_result()); }};
#else
  throw bench::Missing("built without nvcc");
#endif
}

/// On one thread.
bench::Contender by_standard_library(Algorithm algorithm, std::size_t size) {
  const auto first = std::make_shared<Numbers>(on_host(size, first_input));
  const auto result = std::make_shared<Numbers>(size);
  if (algorithm == Algorithm::scan) {
    return {{},
            [=] { std::exclusive_scan(first->begin(), first->end(), result->begin(), Number{0}); },
            [=] { verify_scan(*result); }};
  }
  if (algorithm == Algorithm::compact) {
    const auto flags = std::make_shared<Numbers>(on_host(size, flags_input));
    const auto count = std::make_shared<Number>();
    const auto run = [=] {
      const auto is_kept = [&](const Number& x) { return (*flags)[&x - first->data()] != 0; };
      *count = std::ranges::copy_if(*first, result->begin(), is_kept).out - result->begin();
    };
    return {{}, run, [=] { verify_compaction(*result, *count); }};
  }
  using Pair = std::pair<Number, Number>;
  const auto pairs = std::make_shared<std::vector<Pair>>(size);
  const auto prepare = [=] {
    for (Number i = 0; i < size; ++i) {
      (*pairs)[i] = {scrambled(i, first_input), scrambled(i, values_input)};
    }
  };
  const auto verify = [=] {
    std::ranges::transform(*pairs, first->begin(), &Pair::first);
    std::ranges::transform(*pairs, result->begin(), &Pair::second);
    verify_sort(*first, *result);
  };
  return {prepare, [=] { std::ranges::stable_sort(*pairs, {}, &Pair::first); }, verify};
}

/// Verifies only the last result of each: a look would bring the data to the host, and let the
/// device fall idle.
std::vector<double> medians_in_a_row(const bench::Session& session,
                                     const std::vector<bench::Contender>& contenders) {
  std::vector<double> times;
  for (const bench::Contender& contender : contenders) {
    const bench::Contender unverified{contender.prepare, contender.run};
    times.push_back(session.medians({unverified}, {.runs = 41, .warm_ups = 10})[0]);
    contender.verify();
  }
  return times;
}

std::string power_of_two(std::size_t size) { return "2^" + std::to_string(std::countr_zero(size)); }

void measure(bench::Session& session, const std::string& name, Algorithm algorithm, double bar) {
  const std::size_t size = session.size(std::size_t{1} << 26U, std::size_t{1} << 16U);
  session.work(name + ", " + power_of_two(size) + " on the device", [&] {
    const ceria::DeviceInfo device = session.device(ceria::Api::cuda);
    Ours ours(device.id, size);
    const std::vector<double> times = medians_in_a_row(
        session, {by_ceria(algorithm, ours), by_cub(algorithm, device.index, size)});
    session.report({.ceria = times[0],
                    .baseline_name = "CUB",
                    .baseline = times[1],
                    .bar = bench::at_most(bar)});
  });
  session.work(name + ", " + power_of_two(size / 16) + " without a device", [&] {
    Ours ours("none", size / 16);
    const std::vector<double> times =
        session.medians({by_ceria(algorithm, ours), by_standard_library(algorithm, size / 16)});
    session.report({.ceria = times[0], .baseline_name = "std, one thread", .baseline = times[1]});
  });
}

const bench::Suite suite{"algorithms", "scan, compact and sort_by_key beside CUB",
                         [](bench::Session& session) {
                           measure(session, "exclusive_scan", Algorithm::scan, 1.3);
                           measure(session, "compact", Algorithm::compact, 1.3);
                           measure(session, "sort_by_key", Algorithm::sort_by_key, 2);
                         }};

}  // namespace
