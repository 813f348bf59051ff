#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>

namespace ceria::detail {

/// Aligned bytes for one user at a time. Up to `Inline` need no allocation, and a larger block is
/// kept for the next user.
template <std::size_t Inline>
class Scratch {
 public:
  /// Earlier contents are lost.
  std::byte* take(std::size_t bytes, std::size_t alignment) {
    if (bytes <= Inline && alignment <= alignof(std::max_align_t)) {
      return inline_.data();
    }
    std::size_t room = bytes + alignment;
    if (room > spill_bytes_) {
      spill_.reset(new std::byte[room]);  // NOLINT(modernize-make-unique): it would zero them
      spill_bytes_ = room;
    }
    void* start = spill_.get();
    return static_cast<std::byte*>(std::align(alignment, bytes, start, room));
  }

 private:
  alignas(std::max_align_t) std::array<std::byte, Inline> inline_;
  std::unique_ptr<std::byte[]> spill_;  // NOLINT(modernize-avoid-c-arrays)
  std::size_t spill_bytes_ = 0;
};

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace ceria::detail
