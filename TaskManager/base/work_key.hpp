#pragma once

#include <cstddef>
#include <cstdint>

namespace ceria::detail {

/// A hash of a function and the size that it runs at.
inline std::uint64_t work_key(const void* function, std::size_t size) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  return (reinterpret_cast<std::uintptr_t>(function) * odd + size) * odd;
}

/// A key's place in a table of this many entries, from its high bits, which are the best mixed.
inline constexpr std::size_t work_slots = 256;
inline std::size_t slot_of(std::uint64_t key) { return key >> 56U; }

}  // namespace ceria::detail
