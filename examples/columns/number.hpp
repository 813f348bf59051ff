#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace columns {

/// Holds a value of any column, and the sum of a whole column.
using Int = __int128;

/// A row's number, from 0.
using Row = std::uint32_t;

/// The values from `least` to `most`, both included.
struct Bounds {
  Int least = 0;
  Int most = 0;

  [[nodiscard]] bool contains(Int value) const { return least <= value && value <= most; }
};

inline std::string to_string(Int value) {
  std::string digits;
  for (Int rest = value; rest != 0 || digits.empty(); rest /= 10) {
    digits.insert(digits.begin(), static_cast<char>('0' + (rest < 0 ? -(rest % 10) : rest % 10)));
  }
  return value < 0 ? '-' + digits : digits;
}

constexpr std::size_t divide_up(std::size_t count, std::size_t unit) {
  return (count + unit - 1) / unit;
}

constexpr std::size_t round_up(std::size_t count, std::size_t unit) {
  return divide_up(count, unit) * unit;
}

/// A word whose lowest `bits` bits are set, for `bits` below 64.
constexpr std::uint64_t low_mask(unsigned bits) { return (std::uint64_t{1} << bits) - 1; }

}  // namespace columns
