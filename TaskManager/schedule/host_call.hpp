#pragma once

#include "TaskManager/task/node.hpp"

namespace ceria::detail {

/// Calls a node's CPU implementation once, for `block` of the piece `window`. An exception
/// becomes the node's failure.
void call_on_host(Node& node, Window window, const Block& block) noexcept;

/// Ends a node whose calls on the host have all returned.
void finish_on_host(Node& node, bool ran);

/// The job of a node that runs on the host, or is skipped.
void run_on_host(Job& job) noexcept;

}  // namespace ceria::detail
