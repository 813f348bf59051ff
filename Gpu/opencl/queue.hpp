#pragma once

#include "Gpu/device.hpp"
#include "Gpu/opencl/bindings.hpp"
#include "TaskManager/base/clock.hpp"

#include <ceria/device_storage.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace ceria::detail::opencl {

/// The end of an operation of one or more commands.
struct QueueEvent final : Event {
  /// Placed on the host's clock by when the first command was enqueued, which both clocks saw.
  [[nodiscard]] Interval interval() const {
    const std::int64_t time = now();
    const cl::Event& head = first() != nullptr ? first : last;
    cl_ulong queued = 0;
    cl_ulong start = 0;
    cl_ulong end = 0;
    if (head.getProfilingInfo(CL_PROFILING_COMMAND_QUEUED, &queued) != CL_SUCCESS ||
        head.getProfilingInfo(CL_PROFILING_COMMAND_START, &start) != CL_SUCCESS ||
        last.getProfilingInfo(CL_PROFILING_COMMAND_END, &end) != CL_SUCCESS || end < start) {
      return {enqueued, time};
    }
    const auto duration = std::min(static_cast<std::int64_t>(end - start), time - enqueued);
    const auto delay = static_cast<std::int64_t>(start - queued);
    const std::int64_t begin =
        enqueued + std::clamp<std::int64_t>(delay, 0, time - enqueued - duration);
    return {begin, begin + duration};
  }

  cl::Event first;  ///< only for a timed operation of several commands
  cl::Event last;
  std::int64_t enqueued = 0;            ///< only for a timed operation
  mutable std::int64_t suspicious = 0;  ///< when to ask whether the device is still there
};

/// One of the clEnqueue calls of an operation, with the first and the last three arguments of each.
struct Command {
  std::size_t index = 0;  ///< within the operation
  cl_command_queue queue = nullptr;
  cl_uint count = 0;
  const cl_event* waits = nullptr;
  cl_event* event = nullptr;
};

struct Queue {
  cl::CommandQueue handle;
  std::vector<cl::Event> waits;  ///< for the next command
  DeviceStorage storage;

  /// `event` is the operation's, or null if that is untracked.
  Command command(std::size_t index, QueueEvent* event, bool last) const {
    static_assert(sizeof(cl::Event) == sizeof(cl_event));
    Command command{index, handle(), static_cast<cl_uint>(waits.size()),
                    waits.empty() ? nullptr : &waits.front()()};
    if (event != nullptr && last) {
      command.event = &event->last();
    } else if (event != nullptr && event->enqueued != 0 && event->first() == nullptr) {
      command.event = &event->first();
    }
    return command;
  }
};

}  // namespace ceria::detail::opencl
