#pragma once

#include <ceria/export.hpp>
#include <ceria/task.hpp>

#include <memory>

namespace ceria {
namespace detail {
class TaskFrame;
}

/// Names a running CPU task to the threads that work for it. Copies name the same task.
class RunningTask {
 private:
  friend class InTask;
  friend CERIA_API RunningTask this_task();
  explicit RunningTask(Task task) : task_(std::move(task)) {}

  Task task_;
};

/// The CPU task that the calling thread runs. Throws if there is none.
[[nodiscard]] CERIA_API RunningTask this_task();

/// While this lives, the calling thread is part of a task: what it submits are that task's
/// children, and the task does not end. For the threads of OpenMP or oneTBB inside a task.
///
///     const ceria::RunningTask self = ceria::this_task();
///     #pragma omp parallel
///     {
///       const ceria::InTask inside(self);
///       manager.fill(part_of(omp_get_thread_num()), 0.f).wait();
///     }
class CERIA_API InTask {
 public:
  /// Throws if the task has ended.
  explicit InTask(const RunningTask& task);
  InTask(const InTask&) = delete;
  InTask& operator=(const InTask&) = delete;
  ~InTask();

 private:
  Task task_;
  std::unique_ptr<detail::TaskFrame> frame_;
};

}  // namespace ceria
