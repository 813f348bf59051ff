#pragma once

#include "Cpu/arena.hpp"
#include "Cpu/gathering.hpp"
#include "Cpu/lane.hpp"
#include "Cpu/stall.hpp"
#include "Cpu/thread_pool.hpp"
#include "TaskManager/base/signal.hpp"
#include "TaskManager/exec/executor.hpp"

#include <atomic>
#include <vector>

namespace ceria::detail {

/// The CPU workers. The arena lends a thread to each lane that has work; it runs the lanes' jobs
/// until it has found none for a moment, and then goes back to sleep in the arena.
///
/// A task that waits keeps its thread, so its locks and thread-locals stay valid, but gives up its
/// lane, which a spare thread then takes. A task that sleeps where Ceria cannot see it, as on a
/// mutex, loses its lane to the watching thread once all workers sleep and jobs are waiting.
class Workers final : public Executor {
 public:
  Workers(const Topology& topology, std::size_t count);
  ~Workers() override { stop(); }

  [[nodiscard]] std::size_t workers() const override { return lanes_.size(); }
  void post(Job& job, Handover handover) override;
  void post_io(Job& job) override;
  Job* take_child(bool (*wanted)(const Job&, const void*), const void* context) override;
  void begin_blocking() override;
  void end_blocking() override;
  void note_wait() override;
  [[nodiscard]] std::size_t own_lane() const override;
  [[nodiscard]] std::size_t working_lanes() const override {
    return lanes_.size() - (cores_ == lanes_.size() ? resting_.load(std::memory_order_relaxed) : 0);
  }
  [[nodiscard]] bool saturated() const override {
    return working_lanes() >= cores_ + asleep_.load(std::memory_order_relaxed) && !spares_a_core();
  }
  [[nodiscard]] bool crowded() const override {
    return saturated() || (spares_a_core() && fills_cores());
  }
  void stop() override;

 private:
  [[nodiscard]] Seat* own_seat() const;
  void post_from_outside(Job& job);
  void deliver(Lane& lane, Job& job);
  bool deliver_if_idle(Job& job);
  void post_ranked(Job& job);
  Job* take_ranked(int least_priority);
  bool claim(Lane& lane);
  void vacate(Lane& lane);
  void give_to_spare(Lane& lane);
  void divert(Lane& lane);
  bool wake(Lane& lane);
  void wake_any();
  void find_taker();
  [[nodiscard]] bool has_work() const;
  Job* keep_rest(Lane& lane, JobList jobs);
  Job* find(Lane& lane, bool thorough);
  Job* spin(Seat& seat);
  void leave(Seat& seat);
  void make_way(Seat& seat);
  [[nodiscard]] bool fills_cores() const {
    return lanes_.size() - asleep_.load(std::memory_order_relaxed) >= cores_;
  }
  /// On a small machine a core is worth more than what the device gains by it.
  [[nodiscard]] bool spares_a_core() const {
    return cores_ >= 8 && reservations_.load(std::memory_order_relaxed) > 0;
  }
  void drain(Lane& lane);

  // In watch.cpp.
  void rouse_watcher();
  void watch();
  void watch_io(Stall& stall);
  void watch_lanes(Stall& stall);
  void fail_ready_tasks();

  static thread_local Seat* seat_;
  static thread_local bool is_watcher_;

  const std::size_t cores_;
  std::vector<Lane> lanes_;
  Arena arena_;
  ThreadPool spares_;
  ThreadPool io_;

  // Read for every job, and rarely written.
  alignas(2 * cache_line) std::atomic<std::size_t> asleep_;
  std::atomic<std::size_t> urgent_{0};  ///< jobs in `ranked_` with a priority above 0
  std::atomic<std::size_t> ranked_count_{0};
  std::atomic<std::size_t> resting_{0};  ///< 1 while the last lane makes way
  std::atomic<bool> stopping_{false};
  std::atomic<bool> watcher_parked_{false};  ///< it sleeps until it is roused

  Gathering gathering_;

  alignas(2 * cache_line) std::atomic<std::size_t> arena_threads_in_use_{0};
  /// Threads of the arena that sleep inside a oneTBB algorithm, which they joined without a lane.
  std::atomic<std::size_t> blocked_helpers_{0};
  std::atomic<std::size_t> withdrawn_{0};  ///< requests that are still in the arena
  SpinLock ranked_lock_;                   ///< guards `ranked_`
  JobHeap ranked_;                         ///< jobs with a priority other than 0

  std::atomic<std::uint64_t> finished_without_lane_{0};
  Signal watcher_bell_;
  Thread watcher_;
};

}  // namespace ceria::detail
