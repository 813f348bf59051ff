#pragma once

#include <ceria/range.hpp>

#include <array>

namespace ceria::detail {

/// Of a CUDA grid; the same on every compute capability that CUDA 12 supports.
inline constexpr std::array<std::size_t, 3> max_blocks{2147483647, 65535, 65535};

/// A CUDA block of at most `max_size` threads. It does not exceed the range, and divides it where a
/// fair size does.
std::array<std::size_t, 3> default_block(const Range& range, std::size_t max_size);

}  // namespace ceria::detail
