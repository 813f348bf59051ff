#pragma once

#include "TaskManager/support/spin_lock.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace ceria::detail {

/// A unit of work for a host thread. It is in at most one queue at a time.
struct Job {
  static constexpr std::uint16_t any_lane = 0xffff;

  void (*run)(Job& job) noexcept = nullptr;
  Job* next = nullptr;  ///< the executor's own link
  int priority = 0;
  /// Jobs with the same number use the same data, and do best on one worker.
  std::uint16_t lane = any_lane;
  bool is_node = false;
};

/// How a job relates to the thread that posts it.
enum class Handover : std::uint8_t {
  shared,     ///< for any worker
  child,      ///< submitted by the running job, which may wait for it: newest first
  successor,  ///< freed by the job that is ending: one runs in its place, best one of its lane
};

/// The host's threads, as the rest of the library sees them.
class Executor {
 public:
  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  [[nodiscard]] virtual std::size_t workers() const = 0;

  /// Neither ever runs the job before it returns, or blocks.
  virtual void post(Job& job, Handover handover) = 0;
  virtual void post_io(Job& job) = 0;

  /// Removes a job that the calling worker posted as a child and that `wanted` accepts.
  virtual Job* take_child(bool (*wanted)(const Job& job, const void* context),
                          const void* context) = 0;

  /// Bracket a sleep. If the caller is one of this executor's threads, another takes its place.
  virtual void begin_blocking() = 0;
  virtual void end_blocking() = 0;

  /// Counts a task from a thread that is no worker, but needs a core too while it submits.
  void note_submission() {
    submissions_.store(submissions_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  /// While the count is above zero, a device's threads get a core that a worker would have had.
  void reserve_core(int change) { reservations_ += change; }

  /// Whether every core has a worker that is awake.
  [[nodiscard]] virtual bool saturated() const = 0;

  /// Joins all threads. No job is left.
  virtual void stop() = 0;

 protected:
  alignas(2 * cache_line) std::atomic<std::size_t> submissions_{0};  ///< may miss some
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
