#pragma once

#include "TaskManager/base/small_vector.hpp"

#include <array>
#include <cstdint>

namespace ceria::detail {

/// All that a kernel's facts depend on in one launch.
struct Setting {
  struct Scalar {
    std::uint64_t bits = 0;
    std::uint64_t known = 0;  ///< 0 for a `Param` that is yet to be read
    friend bool operator==(Scalar, Scalar) = default;
  };

  /// In bytes. Nothing of a buffer that is passed with `in` is writable.
  struct Size {
    std::uint64_t readable = 0;
    std::uint64_t writable = 0;
    friend bool operator==(Size, Size) = default;
  };

  std::array<std::uint64_t, 3> range{1, 1, 1};  ///< the work-items that run; not empty
  std::array<std::uint64_t, 3> group{};         ///< zeros if a driver chooses
  std::uint64_t dimensions = 1;
  SmallVector<Scalar, 8> scalars;  ///< one for each of `Facts::scalars`
  SmallVector<Size, 8> sizes;      ///< one for each of `Facts::arrays`
  /// How many ids of the last dimension, which it divides, count as one index of a `Band`.
  std::uint64_t step = 1;
  bool in_detail = false;  ///< bands tell planes apart, and the two ends of what wraps around
  bool has_twins = false;  ///< a buffer that is written is passed twice
  std::int64_t most_steps = all_steps;  ///< that a verdict may take, of some 20 ns each

  static constexpr std::int64_t all_steps = 400'000;

  [[nodiscard]] std::uint64_t indices() const { return range.at(dimensions - 1) / step; }

  friend bool operator==(const Setting&, const Setting&) = default;
};

}  // namespace ceria::detail
