#pragma once

#include "TaskManager/cost/loop_memory.hpp"
#include "TaskManager/data/data.hpp"
#include "TaskManager/run/share_plan.hpp"

namespace ceria::detail {

class HostAllocator;

/// The main scheduler has no thread: whoever makes a task ready places it. This is what one
/// manager's tasks share for that.
struct Scheduler {
  [[nodiscard]] Demand demand(const Work& work) const {
    return {
        data.processors,    data.directory, data.context.executor->workers(), work, work.accesses,
        whole_window(work), work.devices};
  }

  Data& data;
  HostAllocator& allocator;
  Data& (&data_of)(Context& manager);  ///< a task may wait for one of another manager
  SharePlanner planner{};
  LoopMemory loops{};
};

}  // namespace ceria::detail
