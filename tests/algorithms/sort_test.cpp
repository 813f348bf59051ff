#include "TaskManager/algorithms/tuning.hpp"
#include "tests/algorithms/expected.hpp"
#include "tests/algorithms/processors.hpp"

#include <limits>

namespace ceria::test {
namespace {

class Sort : public OnProcessor {
 protected:
  static constexpr std::size_t tile = algorithms::tuning::group * algorithms::tuning::sort_run(4);

  /// Any bits, but each about twice, and often a type's extremes: so stability shows.
  template <class Key>
  static std::vector<Key> random_keys(std::size_t count) {
    using Limits = std::numeric_limits<Key>;
    const std::array<Key, 12> special{
        Limits::lowest(),       Limits::max(),
        Limits::min(),          Limits::denorm_min(),
        Limits::infinity(),     Key{0} - Limits::infinity(),
        Limits::quiet_NaN(),    static_cast<Key>(-Limits::quiet_NaN()),
        static_cast<Key>(-0.0), Key{0},
        static_cast<Key>(-1),   Key{1}};
    const std::vector<Key> pool = random_bits<Key>(count / 2 + 1);
    std::vector<Key> keys;
    std::ranges::transform(
        random_bits<std::uint32_t>(count), std::back_inserter(keys), [&](std::uint32_t bits) {
          return bits % 8 == 0 ? special[bits / 8 % special.size()] : pool[bits / 8 % pool.size()];
        });
    return keys;
  }

  template <class Value, class Key>
  void expect_sorted_pairs(const std::vector<Key>& keys) {
    const std::vector<Value> values = random_bits<Value>(keys.size(), 1);
    const Buffer<Key> sorted_keys = holding(*machine, keys);
    const Buffer<Value> sorted_values = holding(*machine, values);
    sort_by_key(*machine, sorted_keys, sorted_values, target);
    const std::vector<std::size_t> order = sorted_order(keys);
    EXPECT_TRUE(holds(sorted_keys, in_order(keys, order)));
    EXPECT_TRUE(holds(sorted_values, in_order(values, order)));
  }

  template <class Key>
  void expect_sorted_keys(const std::vector<Key>& keys) {
    const Buffer<Key> sorted = holding(*machine, keys);
    sort(*machine, sorted, target);
    EXPECT_TRUE(holds(sorted, in_order(keys, sorted_order(keys))));
  }

  template <class Key>
  void expect_right_at_each_edge() {
    for (const std::size_t length :
         lengths_around({2, 32, 256, tile / 16, tile / 8, tile / 2, tile})) {
      expect_sorted_keys(random_keys<Key>(length));
      expect_sorted_pairs<std::uint32_t>(random_keys<Key>(length));
    }
  }
};
CERIA_ON_EACH_PROCESSOR(Sort);

TEST_P(Sort, OrdersUnsigned32) { expect_right_at_each_edge<std::uint32_t>(); }
TEST_P(Sort, OrdersSigned32) { expect_right_at_each_edge<std::int32_t>(); }
TEST_P(Sort, OrdersUnsigned64) { expect_right_at_each_edge<std::uint64_t>(); }
TEST_P(Sort, OrdersSigned64) { expect_right_at_each_edge<std::int64_t>(); }
TEST_P(Sort, OrdersFloats) { expect_right_at_each_edge<float>(); }
TEST_P(Sort, OrdersDoubles) { expect_right_at_each_edge<double>(); }

// Past this many tiles, the scan of their table has more than one tile.
TEST_P(Sort, IsStableAcrossTiles) {
  for (const std::size_t length : lengths_around({algorithms::tuning::scan_run(4) * tile})) {
    expect_sorted_pairs<std::uint32_t>(random_keys<std::uint32_t>(length));
  }
}

// The standard sort would take too long here, so the result is checked as it stands.
TEST_P(Sort, IsStableForMillionsOfPairs) {
  const std::size_t length = 12'345'678;
  const auto key_at = [](std::uint32_t index) { return index / 3 * 2654435761U; };
  const auto keys = machine->allocate<std::uint32_t>(length, Usage::scratch);
  const auto indices = machine->allocate<std::uint32_t>(length, Usage::scratch);
  {
    const auto key_view = keys.write();
    const auto index_view = indices.write();
    std::iota(index_view.data(), index_view.data() + length, 0);
    std::transform(index_view.data(), index_view.data() + length, key_view.data(), key_at);
  }
  sort_by_key(*machine, keys, indices, target);
  const auto key_view = keys.read();
  const auto index_view = indices.read();
  const std::uint32_t* key = key_view.data();
  const std::uint32_t* index = index_view.data();
  for (std::size_t i = 0; i < length; ++i) {
    const bool follows =
        i == 0 || key[i - 1] < key[i] || (key[i - 1] == key[i] && index[i - 1] < index[i]);
    if (!follows || index[i] >= length || key[i] != key_at(index[i])) {
      FAIL() << "pair " << i << " is " << key[i] << ", " << index[i];
    }
  }
}

TEST_P(Sort, TakesEqualSortedAndReversedKeys) {
  std::vector<std::uint32_t> keys(2 * tile + 5, UINT32_MAX);
  expect_sorted_pairs<std::uint32_t>(keys);
  std::iota(keys.begin(), keys.end(), 0);
  expect_sorted_pairs<std::uint32_t>(keys);
  std::ranges::reverse(keys);
  expect_sorted_pairs<std::uint32_t>(keys);
}

TEST_P(Sort, CarriesValuesOfOneWord) {
  const auto keys = random_keys<std::uint32_t>(2 * tile + 3);
  expect_sorted_pairs<std::uint8_t>(keys);
  expect_sorted_pairs<std::int16_t>(keys);
  expect_sorted_pairs<double>(keys);
}

TEST_P(Sort, CarriesValuesOfSeveralWords) {
  const auto keys = random_keys<std::uint32_t>(2 * tile + 3);
  expect_sorted_pairs<Bytes<3>>(keys);
  expect_sorted_pairs<Bytes<12>>(keys);
  expect_sorted_pairs<Bytes<1000>>(keys);
  expect_sorted_pairs<Bytes<24>>(random_keys<double>(2 * tile + 3));
}

TEST_P(Sort, LeavesWhatSurroundsASlice) {
  constexpr std::size_t length = tile + 9;
  std::vector<std::uint32_t> keys = random_keys<std::uint32_t>(length + 4);
  std::vector<Bytes<3>> values = random_bits<Bytes<3>>(length + 4);
  const Buffer<std::uint32_t> all_keys = holding(*machine, keys);
  const Buffer<Bytes<3>> all_values = holding(*machine, values);
  sort_by_key(*machine, all_keys.slice(1, length), all_values.slice(3, length), target);

  const std::vector part(&keys[1], &keys[1] + length);
  const std::vector<std::size_t> order = sorted_order(part);
  std::ranges::copy(in_order(part, order), &keys[1]);
  std::ranges::copy(in_order(std::vector(&values[3], &values[3] + length), order), &values[3]);
  EXPECT_TRUE(holds(all_keys, keys));
  EXPECT_TRUE(holds(all_values, values));
}

}  // namespace
}  // namespace ceria::test
