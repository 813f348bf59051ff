#pragma once

#include "Cpu/job_queues.hpp"
#include "TaskManager/base/persist.hpp"
#include "TaskManager/base/spin_lock.hpp"

#include <unistd.h>

#include <atomic>
#include <mutex>
#include <vector>

namespace ceria::detail {

class Workers;

/// One worker's queues, and the right to be a worker: a thread runs jobs only while it has a lane.
/// As a job, a lane is the request for a thread to take it.
struct alignas(2 * cache_line) Lane : Job {
  enum class State : std::uint8_t { asleep, busy, spinning, resting };

  void push(JobList jobs) {
    const std::lock_guard guard(lock);
    queue.append(jobs);
    queued.fetch_add(jobs.size);
  }

  void push_child(Job& job) {
    const std::lock_guard guard(lock);
    children.push_back(&job);
    queued.fetch_add(1);
  }

  /// The owner takes its newest child, or else its oldest job.
  Job* pop() {
    if (queued.load(std::memory_order_relaxed) == 0) {
      return nullptr;
    }
    const std::lock_guard guard(lock);
    if (children.size() > stolen) {
      return take_child(children.size() - 1);
    }
    return queue.size != 0 ? take(1).head : nullptr;
  }

  /// A thief takes the oldest child, which has the most work below it, or else some jobs.
  JobList steal() CERIA_UNCHECKED {
    if (queued.load(std::memory_order_relaxed) == 0 || !lock.try_lock()) {
      return {};
    }
    const std::lock_guard guard(lock, std::adopt_lock);
    if (children.size() > stolen) {
      Job* job = take_child(stolen);
      return {job, job, 1};
    }
    return queue.size != 0 ? take(std::min<std::size_t>(queue.size / 2 + queue.size % 2, 16))
                           : JobList{};
  }

  /// The rest need `lock`.
  JobList take(std::size_t count) {
    queued.store(queued.load(std::memory_order_relaxed) - count, std::memory_order_relaxed);
    return queue.take(count);
  }

  Job* take_child(std::size_t index) {
    Job* job = children[index];
    if (index == stolen) {
      ++stolen;
    } else {
      children.erase(children.begin() + static_cast<std::ptrdiff_t>(index));
    }
    if (2 * stolen >= children.size()) {
      children.erase(children.begin(),
                     children.begin() + static_cast<std::ptrdiff_t>(std::exchange(stolen, 0)));
    }
    queued.store(queued.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
    return job;
  }

  /// The request to the arena. It can be withdrawn, and then does nothing when it runs.
  struct Request : Job {
    Lane* lane = nullptr;
    std::atomic<bool> open{false};
  };

  Request request;
  Workers* workers = nullptr;
  std::size_t number = 0;
  bool on_arena = false;  ///< where the thread that is to take it comes from

  // The owner writes this line, and only the watching thread reads it too.
  /// The owner, while it looks for jobs and runs them. Whoever resets it may change `state`: the
  /// owner to spin, rest or leave, or the watching thread to take the lane from a sleeping owner.
  alignas(2 * cache_line) std::atomic<pid_t> holder{0};
  std::atomic<std::uint64_t> finished{0};

  // The owner spins on this line.
  alignas(2 * cache_line) JobStack inbox;  ///< where other threads hand jobs over
  std::atomic<State> state{State::asleep};

  // Thieves watch this one.
  alignas(2 * cache_line) std::atomic<std::size_t> queued{0};
  SpinLock lock;  ///< guards all below
  JobList queue;
  Sure<std::vector, Job*> children;
  std::size_t stolen = 0;  ///< from the front of `children`
};

/// A thread's part as a worker.
struct Seat {
  const Workers* workers;
  Lane* lane;      ///< null from when it blocks until it gets another
  Lane* children;  ///< where it puts its task's children
  bool on_arena;
  CoreMap::Presence presence;
  Job* next = nullptr;       ///< runs in place of the job that is ending
  std::int64_t claimed = 0;  ///< the submitters' need for a core, as it last saw it
  std::int64_t looked = 0;
  pid_t thread = own_id();

  /// From here on the lane is taken away if this thread sleeps while jobs wait.
  void expose_lane() const { lane->holder.store(thread, std::memory_order_release); }
  /// Ends that. False if the lane has been taken.
  [[nodiscard]] bool secure_lane() const {
    pid_t expected = thread;
    return lane->holder.compare_exchange_strong(expected, 0);
  }
  [[nodiscard]] bool lost_lane() const {
    return lane->holder.load(std::memory_order_relaxed) != thread;
  }

  static pid_t own_id() {
    static thread_local const pid_t id = gettid();
    return id;
  }
};

}  // namespace ceria::detail
