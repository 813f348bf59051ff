#pragma once

#include "TaskManager/kernel/default_block.hpp"
#include "TaskManager/kernel/signature.hpp"

#include <ceria/range.hpp>

#include <array>
#include <optional>

namespace ceria::detail::cuda {

/// The shape of one launch.
struct Grid {
  std::array<unsigned, 3> blocks{};
  std::array<unsigned, 3> threads{};  ///< of each block
};

/// Covers a range that is not empty with whole blocks. Without `group` or a size that the kernel
/// requires, those are the default ones.
/// Throws `limit_exceeded` if CUDA has no grid that large.
Grid make_grid(const Signature& kernel, const Range& range, const std::optional<Range>& group);

}  // namespace ceria::detail::cuda
