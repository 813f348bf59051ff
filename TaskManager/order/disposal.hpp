#pragma once

#include "TaskManager/order/order.hpp"

#include <functional>

/// What a callable has captured may wait when it is destroyed, even for the callable's own task.
/// So what is left when a node ends goes to a worker, once the node is done. `TaskManager::wait`
/// waits for that as for the node.
namespace ceria::detail {

/// Has a worker call `step(owner)` once `owner`, which is winding up, is done.
void clean_up_after(Order& order, Node& owner, std::function<void(Node&)> step) noexcept;

}  // namespace ceria::detail
