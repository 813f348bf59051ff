#pragma once

#include "TaskManager/task/draft.hpp"
#include "TaskManager/task/order.hpp"

namespace ceria::detail {

/// Gives a prepared node its place in the order, with the tail that it may need.
Task enter_task(Core& core, Draft& draft);

}  // namespace ceria::detail
