#include "TaskManager/algorithms/tuning.hpp"
#include "tests/algorithms/expected.hpp"
#include "tests/algorithms/processors.hpp"

#include <bit>
#include <cfenv>
#include <limits>

namespace ceria::test {
namespace {

class ExclusiveScan : public OnProcessor {
 protected:
  template <class T>
  static constexpr std::size_t run = algorithms::tuning::scan_run(sizeof(T));
  template <class T>
  static constexpr std::size_t tile = run<T>* algorithms::tuning::group;

  /// Floating-point terms are small integers, whose sums are exact in any order.
  template <class T>
  static std::vector<T> terms(std::size_t count) {
    if constexpr (std::is_integral_v<T>) {
      return random_bits<T>(count);
    } else {
      const auto small = random_bits<std::int8_t>(count);
      return {small.begin(), small.end()};
    }
  }

  template <class T>
  void expect_right_at_each_edge() {
    // A group looks back over 64 tiles at once.
    for (const std::size_t length :
         lengths_around({2, run<T>, algorithms::tuning::group, run<T> * algorithms::tuning::band,
                         tile<T>, 2 * tile<T>, 65 * tile<T>})) {
      const std::vector<T> values = terms<T>(length);
      const Buffer<T> from = holding(*machine, values);
      const Buffer<T> to = machine->allocate<T>(length);
      exclusive_scan(*machine, from, to, target);
      ASSERT_TRUE(holds(to, scanned(values)));
      ASSERT_TRUE(holds(from, values));
    }
  }

  /// Of many magnitudes, so that any other order of additions rounds differently.
  template <class T>
  static std::vector<T> inexact_terms(std::size_t count) {
    std::vector<T> values;
    std::ranges::transform(
        random_bits<std::int32_t>(count), std::back_inserter(values),
        [](std::int32_t bits) { return std::ldexp(static_cast<T>(bits) / 3, -(bits & 15)); });
    return values;
  }

  template <class T>
  static std::vector<T> by_one_worker(const std::vector<T>& values) {
    TaskManager alone({.cpu_workers = 1, .devices = "none"});
    const Buffer<T> sums = holding(alone, values);
    exclusive_scan(alone, sums, sums);
    return elements_of(sums);
  }

  template <class T>
  void expect_repeatable() {
    const std::vector<T> values = inexact_terms<T>(300 * tile<T> + 5);
    const std::vector<T> expected = by_one_worker(values);
    ASSERT_NE(expected, scanned(values)) << "the order must matter for this to be a test";
    long double exact = 0;
    long double size = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::abs(expected[i] - exact) > 400 * std::numeric_limits<T>::epsilon() * size) {
        FAIL() << "sum " << i << " is " << expected[i] << ", not " << exact;
      }
      exact += values[i];
      size += std::abs(values[i]);
    }
    const Buffer<T> from = holding(*machine, values);
    for (int round = 0; round < 5; ++round) {
      const Buffer<T> to = machine->allocate<T>(values.size());
      exclusive_scan(*machine, from, to, target);
      ASSERT_TRUE(holds(to, expected));
    }
  }

  template <class T>
  void expect_special_values() {
    constexpr T infinity = std::numeric_limits<T>::infinity();
    constexpr T nan = std::numeric_limits<T>::quiet_NaN();
    constexpr T tiny = std::numeric_limits<T>::denorm_min();
    const auto expect = [&](std::vector<T> values, std::vector<T> sums) {
      values.resize(2 * tile<T>, T{-0.0});
      sums.resize(values.size(), sums.back());
      const Buffer<T> buffer = holding(*machine, values);
      exclusive_scan(*machine, buffer, buffer, target);
      EXPECT_TRUE(holds(buffer, sums));
    };
    expect({-0.0, -0.0}, {0});
    expect({tiny, tiny}, {0, tiny, 2 * tiny});
    expect({1, infinity, -infinity}, {0, 1, infinity, nan});
    expect({1, -std::numeric_limits<T>::signaling_NaN()}, {0, 1, nan});
  }
};
CERIA_ON_EACH_PROCESSOR(ExclusiveScan);

TEST_P(ExclusiveScan, AddsIntegersOf32Bits) {
  expect_right_at_each_edge<std::uint32_t>();
  expect_right_at_each_edge<std::int32_t>();
}

TEST_P(ExclusiveScan, AddsIntegersOf64Bits) {
  expect_right_at_each_edge<std::uint64_t>();
  expect_right_at_each_edge<long long>();
}

TEST_P(ExclusiveScan, AddsFloatsAndDoubles) {
  expect_right_at_each_edge<float>();
  expect_right_at_each_edge<double>();
}

TEST_P(ExclusiveScan, GivesTheBitsOfOneWorker) {
  expect_repeatable<float>();
  expect_repeatable<double>();
}

TEST_P(ExclusiveScan, HasOneZeroAndOneNan) {
  expect_special_values<float>();
  expect_special_values<double>();
}

TEST_P(ExclusiveScan, RoundsToTheNearestInAnyMode) {
  const std::vector<float> values = inexact_terms<float>(3 * tile<float>);
  const std::vector<float> expected = by_one_worker(values);
  const Buffer<float> sums = holding(*machine, values);
  std::fesetround(FE_UPWARD);
  exclusive_scan(*machine, sums, sums, target).wait();
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(holds(sums, expected));
}

TEST_P(ExclusiveScan, WorksInPlaceOnASlice) {
  for (const std::size_t length : {std::size_t{100}, 40 * tile<int> + 1}) {
    std::vector<int> values = terms<int>(length + 5);
    const Buffer<int> all = holding(*machine, values);
    exclusive_scan(*machine, all.slice(3, length), all.slice(3, length), target);
    std::ranges::copy(scanned(std::vector(values.begin() + 3, values.end() - 2)), &values[3]);
    EXPECT_TRUE(holds(all, values));
  }
}

TEST_P(ExclusiveScan, TakesConstAndWrappedMemory) {
  const std::vector<int> values = terms<int>(tile<int> + 7);
  std::vector<int> sums(values.size());
  exclusive_scan(*machine, machine->wrap(values), machine->wrap(sums), target).wait();
  EXPECT_EQ(sums, scanned(values));
}

}  // namespace
}  // namespace ceria::test
