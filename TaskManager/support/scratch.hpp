#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <vector>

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
    spill_.resize(std::max(spill_.size(), room));
    void* start = spill_.data();
    return static_cast<std::byte*>(std::align(alignment, bytes, start, room));
  }

 private:
  alignas(std::max_align_t) std::array<std::byte, Inline> inline_;
  std::vector<std::byte> spill_;
};

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace ceria::detail
