// The scan that scan.cl describes, and its CPU implementation.

#include "TaskManager/algorithms/scan.hpp"

#include "TaskManager/algorithms/arguments.hpp"
#include "scan_cl.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <span>
#include <thread>

namespace ceria::algorithms {
namespace {

template <class Sum>
class Scan {
 public:
  static Buffer<std::uint32_t> make_boards(const Submitter& steps, std::size_t size) {
    return steps.scratch<std::uint32_t>(2 * divide_up(size, tile_size) * pieces + 1);
  }

  // `out` keeps the boards as the last scan left them, and makes them zeros again after a failure.
  // With `inout`, one failure would spoil every later replay.
  static Task submit(const Submitter& steps, const Buffer<const Sum>& from, const Buffer<Sum>& to,
                     const Buffer<std::uint32_t>& boards) {
    return steps.run(step(), scan_tiles, divide_up(from.size(), tile_size), in(from), discard(to),
                     out(boards), from.size());
  }

 private:
  static constexpr bool is_real = std::is_floating_point_v<Sum>;
  static constexpr bool is_wide = sizeof(Sum) == 8;
  static constexpr std::size_t pieces = sizeof(Sum) / 2;
  static constexpr std::size_t run = tuning::scan_run(sizeof(Sum));
  static constexpr std::size_t tile_size = tuning::group * run;
  using Bits = std::conditional_t<is_wide, std::uint64_t, std::uint32_t>;
  using RunStarts = std::array<Sum, tuning::group>;

  static Step step() {
    const char* bits = is_wide ? "ulong" : "uint";
    const char* sum = !is_real ? bits : is_wide ? "double" : "float";
    Step made{scan_cl, "scan_tiles", sum, {{"SUM", sum}, {"PIECES", pieces}, {"RUN", run}}};
    if constexpr (is_real) {
      made.defines.emplace_back("BITS", bits);
      made.defines.emplace_back("NAN_BITS", std::bit_cast<Bits>(one_nan));
    }
    return made;
  }

  // Tiles are taken in order, so a running thread has the one before. Only running totals are
  // posted: as a word that is not 0, and then the sum's bytes.
  static void scan_tiles(Block block, std::span<const Sum> from, std::span<Sum> to,
                         std::span<std::uint32_t> boards, std::uint32_t /*size*/) {
    if constexpr (is_real) {
      std::fesetenv(FE_DFL_ENV);  // a GPU's mode, until the call ends
    }
    const std::size_t tiles = divide_up(from.size(), tile_size);
    const std::atomic_ref next_ticket(boards.back());
    const Groups groups(block);
    for (std::size_t group = groups.begin; group < groups.end; ++group) {
      const std::size_t ticket = next_ticket++;
      if (ticket == 2 * tiles - 1) {
        next_ticket = 0;
      }
      std::fill_n(&boards[(ticket + tiles) % (2 * tiles) * pieces], pieces, 0);
      const std::size_t first = ticket % tiles * tile_size;
      const auto elements = from.subspan(first, std::min(tile_size, from.size() - first));
      const auto exchange = [&](Sum total) {
        const Sum before = first == 0 ? 0 : await_post(&boards[(ticket - 1) * pieces]);
        post(&boards[ticket * pieces], before + total);
        return before;
      };
      if constexpr (is_real) {
        RunStarts starts;
        const Sum before = exchange(add_up(elements, starts));
        write_sums(elements, starts, before, &to[first]);
      } else {  // any order gives the same
        Sum sum = exchange(std::reduce(elements.begin(), elements.end()));
        for (Sum* place = &to[first]; const Sum element : elements) {
          *place++ = std::exchange(sum, sum + element);
        }
      }
    }
  }

  static void post(std::uint32_t* place, Sum sum) {
    std::memcpy(place + 1, &sum, sizeof(sum));
    std::atomic_ref(*place).store(1, std::memory_order_release);
  }

  static Sum await_post(std::uint32_t* place) {
    constexpr int looks_before_yielding = 4096;
    for (int looks = 0; std::atomic_ref(*place).load(std::memory_order_acquire) == 0;) {
      if (++looks == looks_before_yielding) {
        looks = 0;
        std::this_thread::yield();
      }
    }
    Sum sum;
    std::memcpy(&sum, place + 1, sizeof(sum));
    return sum;
  }

  /// A tile's total, and the sum within it before each run.
  static Sum add_up(std::span<const Sum> elements, RunStarts& starts) {
    Sum total = 0;
    Sum of_band = 0;
    for (std::size_t first = 0, index = 0; first < elements.size(); first += run) {
      starts[index] = total + of_band;
      Sum of_run = 0;
      for (const Sum element : run_at(elements, first)) {
        of_run += element;
      }
      of_band += of_run;
      if (++index % tuning::band == 0) {
        total += std::exchange(of_band, 0);
      }
    }
    return total + of_band;
  }

  static void write_sums(std::span<const Sum> elements, const RunStarts& starts, Sum before,
                         Sum* to) {
    for (std::size_t first = 0; first < elements.size(); first += run) {
      const Sum start = starts[first / run];
      Sum in_run = 0;
      for (const Sum element : run_at(elements, first)) {
        const Sum sum = before + (start + in_run);
        *to++ = std::isnan(sum) ? one_nan : sum;
        in_run += element;
      }
    }
  }

  static std::span<const Sum> run_at(std::span<const Sum> elements, std::size_t first) {
    return elements.subspan(first, std::min(run, elements.size() - first));
  }

  static constexpr Sum one_nan = std::numeric_limits<Sum>::quiet_NaN();
};

template <class Sum>
Task scan_as(const Submitter& steps, const Input& from, const Output& to) {
  return Scan<Sum>::submit(steps, from.bytes.as<const Sum>(), to.bytes.as<Sum>(),
                           Scan<Sum>::make_boards(steps, from.size()));
}

}  // namespace

Counts::Counts(const Submitter& steps, std::size_t size)
    : steps_(steps),
      numbers_(steps.scratch<std::uint32_t>(size)),
      boards_(Scan<std::uint32_t>::make_boards(steps, size)) {}

void Counts::scan() const { Scan<std::uint32_t>::submit(steps_, numbers_, numbers_, boards_); }

Task submit_scan(TaskManager& manager, const Input& from, const Output& to, Target target) {
  return detail::public_call([&] {
    const Require require("exclusive_scan");
    const Named source("from", from);
    const Named result("to", to);
    require.usable(source);
    require.usable(result);
    require.numbers(source);
    require.same_type(source, result);
    require.same_size(source, result);
    require.identical_or_apart(source, result);
    if (from.bytes.empty()) {
      return Task();
    }
    const Submitter steps(manager, target);
    switch (from.type->scalar) {
      case detail::Scalar::f32:
        return scan_as<float>(steps, from, to);
      case detail::Scalar::f64:
        return scan_as<double>(steps, from, to);
      default:  // signed numbers add as unsigned ones do
        return from.type->size == 8 ? scan_as<std::uint64_t>(steps, from, to)
                                    : scan_as<std::uint32_t>(steps, from, to);
    }
  });
}

}  // namespace ceria::algorithms
