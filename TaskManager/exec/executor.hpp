#pragma once

#include "TaskManager/base/failure.hpp"
#include "TaskManager/base/spin_lock.hpp"
#include "TaskManager/exec/core_map.hpp"
#include "TaskManager/exec/pace.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace ceria::detail {

/// A unit of work for a host thread. It is in at most one queue at a time.
struct Job {
  static constexpr std::uint16_t any_lane = 0xffff;

  void (*run)(Job& job) noexcept = nullptr;
  Job* link = nullptr;  ///< the executor's own
  int priority = 0;
  /// Jobs with the same number use the same data, and do best on one worker.
  std::uint16_t lane = any_lane;
  bool is_node = false;
};

/// How a job relates to the thread that posts it.
enum class Handover : std::uint8_t {
  shared,     ///< for any worker
  submitted,  ///< the same, from a thread that is no worker and has just submitted it
  helper,     ///< for its own lane if that is idle, and else like a child
  child,      ///< submitted by the running job, which may wait for it: newest first
  successor,  ///< freed by the job that is ending: one runs in its place, best one of its lane
};

/// The host's threads, as the rest of the library sees them.
class Executor {
 public:
  virtual ~Executor() = default;

  [[nodiscard]] virtual std::size_t workers() const = 0;

  /// Neither ever runs the job before it returns, or blocks.
  virtual void post(Job& job, Handover handover) = 0;
  virtual void post_io(Job& job) = 0;

  /// Removes a job that the calling worker posted as a child and that `wanted` accepts.
  virtual Job* take_child(bool (*wanted)(const Job& job, const void* context),
                          const void* context) = 0;

  /// Bracket a sleep. If the caller is one of this executor's threads, another takes its place.
  /// Throws `ErrorCode::out_of_memory` if the caller is the last thread that could be had.
  virtual void begin_blocking() = 0;
  virtual void end_blocking() = 0;

  /// A thread that is no worker submits a task, or begins to wait for one.
  void note_submission() {
    pace_.note_submission();
    if (!pace_.bursting()) {
      core_map.note_guest();
    }
  }
  virtual void note_wait() = 0;

  /// The calling worker's lane, and how many lanes, from the first, take jobs at present.
  [[nodiscard]] virtual std::size_t own_lane() const = 0;
  [[nodiscard]] virtual std::size_t working_lanes() const = 0;

  /// While the count is above zero, a device's threads get a core that a worker would have had.
  void reserve_core(int change) { reservations_ += change; }

  /// Whether every core has a worker that is awake and does not rest.
  [[nodiscard]] virtual bool saturated() const = 0;

  /// Whether no core is left beside those of the workers and the one reserved for the devices.
  [[nodiscard]] virtual bool crowded() const = 0;

  /// Joins all threads. No job is left.
  virtual void stop() = 0;

  /// Makes a job that can get no thread fail, if it can; it is then run by whatever thread is left.
  void (*fail_job)(Job& job, const FailurePtr& failure) = nullptr;

  alignas(2 * cache_line) CoreMap core_map;

 protected:
  alignas(2 * cache_line) Pace pace_;
  alignas(2 * cache_line) std::atomic<int> reservations_{0};
};

/// Brackets a sleep of the calling thread.
class Blocking {
 public:
  explicit Blocking(Executor& executor) : executor_(executor) { executor.begin_blocking(); }
  Blocking(const Blocking&) = delete;
  Blocking& operator=(const Blocking&) = delete;
  ~Blocking() { executor_.end_blocking(); }

 private:
  Executor& executor_;
};

}  // namespace ceria::detail
