#pragma once

#include "TaskManager/base/small_vector.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>

/// Exact arithmetic on ranges and linear forms. Nothing here wraps.
namespace ceria::detail {

__extension__ using Wide = __int128;

inline Wide power_of_two(unsigned exponent) { return Wide{1} << exponent; }
inline Wide magnitude(Wide number) { return number < 0 ? -number : number; }
inline Wide floor_divide(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }
inline Wide ceil_divide(Wide a, Wide b) { return -floor_divide(-a, b); }

/// The integers from `low` to `high`, both included.
struct Bounds {
  Wide low = 0;
  Wide high = 0;

  /// All values of a machine integer.
  static Bounds of_type(unsigned bits, bool is_signed) {
    return is_signed ? Bounds{-power_of_two(bits - 1), power_of_two(bits - 1) - 1}
                     : Bounds{0, power_of_two(bits) - 1};
  }

  [[nodiscard]] bool empty() const { return low > high; }
  [[nodiscard]] bool is_single() const { return low == high; }
  [[nodiscard]] Wide width() const { return high - low; }
  [[nodiscard]] Wide largest() const { return std::max(magnitude(low), magnitude(high)); }
  [[nodiscard]] bool contains(Bounds other) const { return low <= other.low && other.high <= high; }
  [[nodiscard]] Bounds common(Bounds other) const {
    return {std::max(low, other.low), std::min(high, other.high)};
  }
  [[nodiscard]] Bounds hull(Bounds other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }

  friend Bounds operator+(Bounds a, Bounds b) { return {a.low + b.low, a.high + b.high}; }
  friend Bounds operator*(Bounds a, Wide factor) {
    return factor < 0 ? Bounds{a.high * factor, a.low * factor}
                      : Bounds{a.low * factor, a.high * factor};
  }
  friend bool operator==(Bounds, Bounds) = default;
};

/// A number that a form does not break down further: a term's value, read as signed or unsigned.
using Atom = std::uint32_t;

/// `constant` plus a multiple of each of a few atoms.
struct Form {
  struct Part {
    Atom atom;
    std::int64_t factor;
    friend bool operator==(Part, Part) = default;
  };

  /// These keep every sum and product of bounds far within a `Wide`.
  static constexpr std::size_t most_parts = 8;
  static constexpr std::int64_t most_factor = std::int64_t{1} << 44;

  static Form of_atom(Atom atom);
  static Form of_number(Wide number);

  [[nodiscard]] bool is_constant() const { return parts.empty(); }
  [[nodiscard]] std::int64_t factor_of(Atom atom) const;
  /// This plus `factor` times `other`; nothing if that is past the limits.
  [[nodiscard]] std::optional<Form> plus(const Form& other, Wide factor) const;

  friend bool operator==(const Form&, const Form&) = default;

  Wide constant = 0;
  SmallVector<Part, 4> parts;  ///< in the order of their atoms
};

/// How a number moves with the index, in the sense of `Setting::step`: it is `slope` times that,
/// plus `rest`.
struct Drift {
  Wide slope = 0;
  Bounds rest;

  /// The same said with another slope, for work-items whose index is within `indices`.
  [[nodiscard]] Drift with_slope(Wide other, Bounds indices) const {
    return {other, rest + indices * (slope - other)};
  }
};

}  // namespace ceria::detail
