#pragma once

#include "TaskManager/schedule/loop_memory.hpp"
#include "TaskManager/schedule/offer.hpp"
#include "TaskManager/schedule/share_plan.hpp"
#include "TaskManager/task/node.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

namespace ceria::detail {

/// Decides where each ready node runs. It has no thread: whoever makes a node ready calls it.
class MainScheduler {
 public:
  explicit MainScheduler(Core& core);
  ~MainScheduler();

  /// Takes a node whose predecessors are all released.
  void dispatch(Node& node, Handover handover);

  /// Sends a node to `details.device`, or to the host if that is null.
  void send(Node& node, Handover handover);

  /// Goes on with a node whose transfers have ended.
  void resume(Node& node) { send(node, Handover::shared); }

  /// Takes back a node that its device could not start. It runs elsewhere, or fails.
  void retry(Node& node, const FailurePtr& failure);

  /// Learns from a node that is done.
  void settle(Node& node);

  /// Where a recorded task should run in a long replay.
  struct Preference {
    Accelerator* device = nullptr;  ///< set if all of it belongs on this one
    bool certain = true;            ///< false while a cost is still to be measured
    bool light = false;             ///< any device runs it in less than a round trip
  };
  Preference preference(Node& node);

  LoopMemory loops;

  /// Null for the CPU.
  [[nodiscard]] Accelerator* accelerator(Processor processor) const;
  /// Expected nanoseconds of one worker for the kernels placed on the CPU.
  [[nodiscard]] std::int64_t cpu_backlog() const {
    return cpu_backlog_.load(std::memory_order_relaxed);
  }

 private:
  bool follows_explicit(Node& node);
  void place(Node& node, Handover handover, const FailurePtr& refusal);
  void choose(Node& node, Offers& offers, Handover handover);
  void place_forced(Node& node, Processor processor, Handover handover);
  void assign(Node& node, const Offer& offer, Handover handover);
  void run_split(Node& node, const SharePlan& plan);
  std::atomic<std::int64_t>& backlog_of(const Node& node);

  Core& core_;
  SharePlanner planner_;
  alignas(cache_line) std::atomic<std::int64_t> cpu_backlog_{0};
  std::mutex mutex_;  ///< guards `spare_runs_`
  std::vector<std::unique_ptr<SplitRun>> spare_runs_;
};

}  // namespace ceria::detail
