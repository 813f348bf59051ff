#pragma once

#include "TaskManager/task/node.hpp"

#include <memory>

/// What a callable has captured may wait when it is destroyed, even for the callable's own task.
/// So what is left when a node completes goes to a worker, once the node is done.
/// `TaskManager::wait` waits for that as for the node.
namespace ceria::detail {

/// Lets go of the callable and the payload of a node that is about to be done.
void drop_captures(Node& node);

/// Destroys something that holds callables: at once, unless `drop_captures` led here.
void dispose(std::shared_ptr<void> garbage);

}  // namespace ceria::detail
