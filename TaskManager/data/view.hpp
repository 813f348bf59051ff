#pragma once

#include "TaskManager/task/node.hpp"

namespace ceria::detail {

/// Closes the views that are still open: the calling thread's, or all.
void close_views(Core& core, bool of_all_threads);

}  // namespace ceria::detail
