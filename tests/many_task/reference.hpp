#pragma once

#include "examples/many_task/key_order.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <limits>
#include <random>
#include <type_traits>
#include <vector>

namespace many_task::test {

/// Random bit patterns, a quarter of them the type's edge cases.
template <class Key>
std::vector<Key> awkward_keys(std::size_t count) {
  using Word = WordOf<Key>;
  using Limits = std::numeric_limits<Key>;
  constexpr Word sign = ~(~Word{0} >> 1U);
  const std::vector<Word> edges{0,
                                1,
                                ~sign,
                                std::bit_cast<Word>(Limits::max()),
                                std::bit_cast<Word>(Limits::infinity()),
                                std::bit_cast<Word>(Limits::infinity()) + 1,
                                std::bit_cast<Word>(Limits::quiet_NaN())};
  std::mt19937_64 random(count);
  std::vector<Key> keys(count);
  for (Key& key : keys) {
    const auto bits = static_cast<Word>(random());
    key = std::bit_cast<Key>(random() % 4 == 0 ? edges[random() % edges.size()] ^ (bits & sign)
                                               : bits);
  }
  return keys;
}

/// The bits of the numbers in their order, then those of the NaNs at the end in a fixed one.
template <class Key>
std::vector<WordOf<Key>> comparable_bits(const std::vector<Key>& keys) {
  std::vector<WordOf<Key>> bits(keys.size());
  std::transform(keys.begin(), keys.end(), bits.begin(),
                 [](const Key& key) { return std::bit_cast<WordOf<Key>>(key); });
  const auto number =
      std::find_if(keys.rbegin(), keys.rend(), [](Key k) { return !std::isnan(k); });
  std::sort(bits.begin() + (keys.rend() - number), bits.end());
  return bits;
}

/// Compares with a serial sort that uses the type's own comparison, not the sorter's ranks.
template <class Key>
testing::AssertionResult is_sort_of(std::vector<Key> input, const std::vector<Key>& result) {
  Key* const numbers = input.data();
  Key* const nans =
      std::partition(numbers, numbers + input.size(), [](Key key) { return !std::isnan(key); });
  std::sort(numbers, nans,
            [](Key a, Key b) { return a < b || (a == b && std::signbit(a) && !std::signbit(b)); });
  const auto expected = comparable_bits(input);
  const auto found = comparable_bits(result);
  if (expected == found) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "expected " << expected.size() << " keys, found " << found.size() << "; they differ at "
         << std::ranges::mismatch(expected, found).in1 - expected.begin();
}

}  // namespace many_task::test
