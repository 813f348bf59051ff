#pragma once

#include "Cpu/topology.hpp"
#include "TaskManager/exec/executor.hpp"

#include <cstddef>
#include <memory>
#include <vector>

namespace ceria::detail {

/// Exactly `threads` threads on a oneTBB arena of their own. They sleep while it is empty, and
/// help with any oneTBB algorithm that a task calls. In a process that was forked while another
/// arena existed, it has no threads, and takes no job.
class Arena {
 public:
  /// Throws `ErrorCode::out_of_memory` unless all of them can be started.
  Arena(const Topology& topology, const cpu_set_t& cores, std::size_t threads);
  ~Arena();

  /// False if there is no memory for it, or no thread.
  [[nodiscard]] bool enqueue(Job& job);
  /// Wakes more threads for jobs that are still queued: one that was woken may be deep in an
  /// algorithm that it helps with.
  void hurry();

  [[nodiscard]] std::vector<pid_t> thread_ids() const;

  /// Whether the calling thread is one of this arena's own.
  [[nodiscard]] bool owns_thread() const;

  /// Joins the threads. Every job has started.
  void stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ceria::detail
