#pragma once

#include "TaskManager/device/pieces.hpp"

#include <optional>

namespace ceria::detail {

/// Whether each call of the task has a large copy to start and to merge.
bool has_costly_copy(const Work& work);

/// Whether each call on the host is for a piece of the task, and not for a block of one.
inline bool is_called_by_piece(const Work& work) {
  return work.has_own_pieces() || (work.split && !work.takes_block);
}

/// A callable rounds its own part of a sum. So one with an exact sum is called once for each *tile*
/// of its range, whose size depends on nothing but the task. None for other work.
std::optional<Range> tile_of(const Work& work, Window window);

}  // namespace ceria::detail
