#pragma once

#include <cstdint>

namespace ceria::detail {

/// An access that checked code has not made.
struct Fault {
  /// Offsets from this one on, in either direction, are not told apart.
  static constexpr std::int64_t far = (std::int64_t{1} << 43) - 1;
  /// In place of an access: the count of `up_to`, which is the offset, is past its capacity.
  static constexpr std::uint64_t overflow = (1U << 20U) - 2;

  std::uint64_t access = 0;  ///< an index in `Facts::accesses`
  std::int64_t offset = 0;

  [[nodiscard]] std::uint64_t encode() const { return ((access + 1) << 44U) + offset + far; }
  static Fault decode(std::uint64_t code) {
    return {(code >> 44U) - 1, static_cast<std::int64_t>(code % (std::uint64_t{1} << 44U)) - far};
  }
};

/// In a device's memory, for some launches in a row, which count from 1. It starts as zeros. The
/// host has a copy of all but `stop`.
struct FaultFlags {
  std::uint32_t stop = 0;    ///< ends the loops that may wait for a work-item that has had a fault
  std::uint32_t launch = 0;  ///< the first with a fault; later ones do nothing
  std::uint64_t fault = 0;   ///< of that, encoded
  std::uint64_t rounds = 0;  ///< that a loop has begun
  std::uint32_t over = 0;    ///< gated launches do nothing
};

}  // namespace ceria::detail
