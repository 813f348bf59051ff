#pragma once

#include "Gpu/device_context.hpp"
#include "TaskManager/trace/timeline.hpp"

/// Puts a device's operations into its manager's trace.
namespace ceria::detail::trace {

/// Gives each queue a row, if there is a trace.
void name_queues(const DeviceContext& context);

/// Whether the next operation is to be timed for the trace. One that no longer fits is counted.
bool wants_timing(const DeviceContext& context);

/// Each records a timed operation when it has ended, and then calls `then`, if that is set.
Queues::Timing transfer_timing(const DeviceContext& context, std::size_t queue, Category category,
                               std::size_t bytes, Queues::Timing then = nullptr);
/// `member` is one launch of the batch `node`; without it the operation is all of the node.
Queues::Timing launch_timing(const DeviceContext& context, std::size_t queue, Node& node,
                             const Node* member, Queues::Timing then = nullptr);

}  // namespace ceria::detail::trace
