#pragma once

#include "Cpu/job_queues.hpp"
#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/spin_lock.hpp"

#include <atomic>

namespace ceria::detail {

/// Jobs that are kept from the workers for a moment, and then handed over together.
///
/// Workers that have caught up with a fast submitter slow it down: each task's
/// predecessors, and the queue that it goes to, are then in another core's cache. A ready task that
/// is kept back lets the submitter get ahead again, where it touches only what it made itself.
class Gathering {
 public:
  /// Returns whether the job is the first, for which a worker must be awake `delay` from now.
  bool add(Job& job, std::int64_t delay) {
    if (!jobs_.push(job)) {
      return false;
    }
    due_.store(now() + delay);
    return true;
  }

  [[nodiscard]] bool pending() const { return due_.load() != 0; }

  /// Makes the jobs due at once.
  void hurry() {
    if (std::int64_t due = due_.load(std::memory_order_relaxed); due != 0) {
      due_.compare_exchange_strong(due, 1);
    }
  }

  /// All the jobs if they are due, or else none.
  JobList take_due() {
    std::int64_t due = due_.load(std::memory_order_relaxed);
    return due != 0 && now() >= due && due_.compare_exchange_strong(due, 0) ? jobs_.take_all()
                                                                            : JobList{};
  }

 private:
  alignas(2 * cache_line) JobStack jobs_;
  alignas(2 * cache_line) std::atomic<std::int64_t> due_{0};  ///< idle workers watch this
};

}  // namespace ceria::detail
