#pragma once

#include "TaskManager/order/admission.hpp"
#include "TaskManager/run/task_node.hpp"

#include <ceria/detail/submit.hpp>

namespace ceria::detail {

/// Checks a submission, and gives it its place in the order.
Task submit_task(Scheduler& scheduler, const Submission& submission);

/// Enters the node of a task or a replay, and its tail if it needs one. `reducer` is the same node
/// if that reduces, and `copies` are the buffers that a device may keep its reductions in.
Task enter_task(Scheduler& scheduler, Draft& draft, Place place, TaskNode* reducer = nullptr,
                std::span<const Memory> copies = {});

}  // namespace ceria::detail
