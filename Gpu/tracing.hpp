#pragma once

#include "Gpu/reservation.hpp"
#include "TaskManager/trace/timeline.hpp"

/// Puts a device's operations into its manager's trace.
namespace ceria::detail::trace {

/// Gives each queue a row, if there is a trace.
void name_queues(const DeviceContext& context);

/// Whether the next operation is to be timed for the trace. One that no longer fits is counted.
bool wants_timing(const DeviceContext& context);

/// Each records a timed operation when it has ended, and then calls `then`, if that is set.
Queues::Timing transfer_timing(DeviceContext& context, std::size_t queue, Category category,
                               std::size_t bytes, const Queues::Timing& then = nullptr);
/// `waits` tells whether the launch follows another queue.
Queues::Timing launch_timing(DeviceContext& context, const Reservation& task, bool waits,
                             Queues::Timing then);
/// For one launch of the batch `job`.
Queues::Timing member_timing(DeviceContext& context, const Reservation& task, const Work& member,
                             std::size_t round);

/// Whether a launch may go untimed, and be given to `note_untimed` once it is in its queue.
bool may_estimate(const DeviceContext& context, std::size_t queue, const DeviceJob& job);
void note_untimed(DeviceContext& context, DeviceJob& job);
/// Records the untimed launches that have ended with no timed operation behind them.
void end_untimed(DeviceContext& context);

}  // namespace ceria::detail::trace
