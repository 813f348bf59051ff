#pragma once

#include "TaskManager/kernel/signature.hpp"

#include <ceria/range.hpp>

#include <array>
#include <optional>

namespace ceria::detail::cuda {

/// The same on every compute capability that CUDA 12 supports.
inline constexpr std::array<std::size_t, 3> max_blocks{2147483647, 65535, 65535};

/// The shape of one launch.
struct Grid {
  std::array<unsigned, 3> blocks{};
  std::array<unsigned, 3> threads{};  ///< of each block
};

/// A block of at most `max_size` threads. It does not exceed the range, and divides it where a fair
/// size does.
std::array<std::size_t, 3> default_block(const Range& range, std::size_t max_size);

/// Covers a range that is not empty with whole blocks. Without `group` or a size that the kernel
/// requires, those are the default ones.
/// Throws `limit_exceeded` if CUDA has no grid that large.
Grid make_grid(const Signature& kernel, const Range& range, const std::optional<Range>& group);

}  // namespace ceria::detail::cuda
