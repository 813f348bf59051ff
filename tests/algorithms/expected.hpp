#pragma once

// What the standard library makes of the same input.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <type_traits>
#include <vector>

namespace ceria::test {

template <class T>
std::vector<T> scanned(std::vector<T> values) {
  const auto add = [](T left, T right) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(static_cast<std::make_unsigned_t<T>>(left) + right);
    } else {
      return left + right;
    }
  };
  const std::vector<T> terms = values;
  std::exclusive_scan(terms.begin(), terms.end(), values.begin(), T{0}, add);
  return values;
}

template <class T>
std::vector<T> flagged(const std::vector<T>& values, const std::vector<std::uint32_t>& flags) {
  std::vector<T> kept;
  std::copy_if(values.begin(), values.end(), std::back_inserter(kept),
               [&](const T& value) { return flags[&value - values.data()] != 0; });
  return kept;
}

/// The indices of the keys after a stable sort with NaNs last.
template <class Key>
std::vector<std::size_t> sorted_order(const std::vector<Key>& keys) {
  std::vector<std::size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [key = keys.data()](std::size_t a, std::size_t b) {
    return key[a] < key[b] || (std::isnan(key[b]) && !std::isnan(key[a]));
  });
  return order;
}

template <class T>
std::vector<T> in_order(const std::vector<T>& values, const std::vector<std::size_t>& order) {
  std::vector<T> result(order.size());
  std::ranges::transform(order, result.begin(), [&](std::size_t at) { return values[at]; });
  return result;
}

}  // namespace ceria::test
