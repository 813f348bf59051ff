#pragma once

#include <ceria/export.hpp>

#include <array>
#include <concepts>
#include <cstddef>

namespace ceria {
namespace detail {
[[noreturn]] CERIA_API void throw_negative_size(long long value);
}

/// A count given as any integer type. A negative one is an error.
class Size {
 public:
  constexpr Size() = default;

  template <std::integral Integer>
  constexpr Size(Integer value) : value_(static_cast<std::size_t>(value)) {
    if constexpr (std::signed_integral<Integer>) {
      if (value < 0) {
        detail::throw_negative_size(value);
      }
    }
  }

  constexpr operator std::size_t() const { return value_; }

 private:
  std::size_t value_ = 0;
};

/// The indices of a loop, in one to three dimensions. The first dimension varies fastest.
struct Range {
  std::array<std::size_t, 3> extent{1, 1, 1};
  unsigned dimensions = 1;

  constexpr Range() = default;
  template <std::integral Integer>
  constexpr Range(Integer x) : extent{Size(x), 1, 1} {}
  constexpr Range(Size x, Size y) : extent{x, y, 1}, dimensions(2) {}
  constexpr Range(Size x, Size y, Size z) : extent{x, y, z}, dimensions(3) {}

  constexpr std::size_t operator[](std::size_t dimension) const { return extent[dimension]; }
  [[nodiscard]] constexpr std::size_t count() const { return extent[0] * extent[1] * extent[2]; }
  friend constexpr bool operator==(const Range&, const Range&) = default;
};

/// The part of a range that one call of a CPU implementation covers: `begin[d] <= i < end[d]`.
struct Block {
  std::array<std::size_t, 3> begin{0, 0, 0};
  std::array<std::size_t, 3> end{1, 1, 1};
};

}  // namespace ceria
