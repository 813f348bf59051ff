#pragma once

#include "tests/algorithms/expected.hpp"
#include "tests/algorithms/processors.hpp"

namespace ceria::test {

/// Sorts pairs by key, scans the values, and keeps the sums whose key is not 0.
struct Pipeline {
  using Numbers = std::vector<std::uint32_t>;

  Pipeline(TaskManager& on, std::size_t length)
      : manager(on),
        keys(on.allocate<std::uint32_t>(length)),
        values(on.allocate<std::uint32_t>(length)),
        sums(on.allocate<std::uint32_t>(length)),
        kept(on.allocate<std::uint32_t>(length)),
        count(on.allocate<std::uint32_t>(1)) {}

  Task submit(Target target = Target::any) const {  // NOLINT(modernize-use-nodiscard)
    sort_by_key(manager, keys, values, target);
    exclusive_scan(manager, values, sums, target);
    return compact(manager, sums, keys, kept, count, target);
  }

  /// Gives it new input, and returns what it should keep.
  [[nodiscard]] Numbers refill(std::uint64_t seed) const {
    Numbers new_keys = random_bits<std::uint32_t>(keys.size(), seed);
    std::ranges::for_each(new_keys, [](std::uint32_t& key) { key *= key % 2; });
    const Numbers new_values = random_bits<std::uint32_t>(keys.size(), seed + 100);
    assign(keys, new_keys);
    assign(values, new_values);
    return expected(new_keys, new_values);
  }

  static Numbers expected(const Numbers& given_keys, const Numbers& given_values) {
    const std::vector<std::size_t> order = sorted_order(given_keys);
    return flagged(scanned(in_order(given_values, order)), in_order(given_keys, order));
  }

  [[nodiscard]] testing::AssertionResult has_kept(const Numbers& wanted) const {
    const std::uint32_t size = count.read()[0];
    return holds(kept.slice(0, size), wanted);
  }

  TaskManager& manager;
  Buffer<std::uint32_t> keys;
  Buffer<std::uint32_t> values;
  Buffer<std::uint32_t> sums;
  Buffer<std::uint32_t> kept;
  Buffer<std::uint32_t> count;
};

}  // namespace ceria::test
