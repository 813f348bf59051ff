#pragma once

#include <cstddef>
#include <cstdint>

namespace ceria::detail {

/// A hash of a function and the size that it runs at. Its high bits are the best mixed.
inline std::uint64_t work_key(const void* function, std::size_t size) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  return (reinterpret_cast<std::uintptr_t>(function) * odd + size) * odd;
}

}  // namespace ceria::detail
