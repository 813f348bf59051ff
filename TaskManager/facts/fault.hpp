#pragma once

#include <cstdint>

namespace ceria::detail {

/// An access that checked code has not made.
struct Fault {
  /// Offsets from this one on, in either direction, are not told apart.
  static constexpr std::int64_t far = (std::int64_t{1} << 43) - 1;

  std::uint64_t access = 0;  ///< an index in `Facts::accesses`
  std::int64_t offset = 0;

  [[nodiscard]] std::uint64_t encode() const { return ((access + 1) << 44U) + offset + far; }
  static Fault decode(std::uint64_t code) {
    return {(code >> 44U) - 1, static_cast<std::int64_t>(code % (std::uint64_t{1} << 44U)) - far};
  }
};

/// In a GPU's memory, for some launches in a row, which count from 1. It starts as zeros.
struct FaultFlags {
  std::uint32_t stop = 0;    ///< ends the loops that may wait for a work-item that has had a fault
  std::uint32_t launch = 0;  ///< the first with a fault; later ones do nothing
};

/// What that launch leaves in the host's memory.
struct FaultReport {
  std::uint64_t fault = 0;  ///< encoded
  std::uint64_t launch = 0;
};

}  // namespace ceria::detail
