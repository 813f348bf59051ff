#pragma once

#include "TaskManager/task/node.hpp"

namespace ceria::detail {

class Recording;

/// Submits one node that stands for `count` rounds of the recording, and runs them when it is
/// ready.
Task submit_replay(Recording& recording, std::size_t count);

/// Whether a replay that is ready may begin. If not, it is dispatched again when it may.
bool take_turn(Node& replay);

/// Runs the members of a batch one by one, since its device cannot take it as it is.
void run_unfused(Node& batch);

}  // namespace ceria::detail
