#pragma once

#include "TaskManager/graph/instance.hpp"
#include "TaskManager/graph/turn.hpp"

#include <ceria/detail/submit.hpp>

#include <memory>
#include <unordered_set>
#include <vector>

namespace ceria::detail {

/// What a `Graph` holds: a sequence, what is known of it as a whole, and the instances that run it.
class Recording : public std::enable_shared_from_this<Recording> {
 public:
  explicit Recording(Scheduler& owner);

  static std::shared_ptr<Recording> make(Scheduler& scheduler);
  /// A replay holds the recording, and so do all its handles together.
  void hold() noexcept { ++holds_; }
  /// Drops a hold. If that was the last, destroying the recording is left to the caller.
  [[nodiscard]] std::unique_ptr<Recording> let_go() noexcept {
    return std::unique_ptr<Recording>(--holds_ == 0 ? this : nullptr);
  }

  /// While recording. Nothing is added if they throw.
  Task add(const Submission& submission);
  Task add(Recording& other, const Rounds& rounds);
  void finish();

  /// Throws if a value does not suit its parameter.
  void check_params(const ParamValues& values) const;

  PlanPtr plan(std::size_t expected_rounds, bool& certain) {
    return replays_.lock()->planner.plan(expected_rounds, certain);
  }
  PlanPtr as_loop(const PlanPtr& fused, const DataAccess& flag) {
    return replays_.lock()->planner.as_loop(fused, flag);
  }
  /// What a node that stands for some of its rounds declares.
  void list_accesses(const Rounds& rounds, std::vector<DataAccess>& accesses) const;
  PlanPtr unfused(Window items) { return replays_.lock()->planner.unfused(items); }
  /// An idle instance of the plan, now marked as busy.
  Instance& instance(const PlanPtr& plan, std::size_t rounds,
                     NodePtr<> (*make_node)(Recording&, Instance::Content, Node* before));

  Scheduler& scheduler;
  Turn turn;

 private:
  const std::shared_ptr<Context> manager_;
  std::atomic<std::size_t> holds_{1};
  std::unordered_set<std::shared_ptr<Storage>> kept_;
  std::unordered_set<std::shared_ptr<Recording>> bodies_;  ///< replayed within this one
  bool has_callables_ = false;                             ///< of its own

 public:
  // Fixed by `finish`.
  Sequence sequence;
  std::shared_ptr<std::vector<DataAccess>> data;  ///< all that the tasks read or write
  std::vector<Span> wrapped;                      ///< the part of it that is wrapped memory
  std::vector<Task> outside;                      ///< the tasks outside that were waited for
  /// Those whose turns a replay takes, in this order: this, and all within it that have callables.
  std::vector<Recording*> turns;
  ParamLayout params;
  std::size_t tasks = 0;  ///< that one round runs
  bool uses_devices = false;
  bool handles_skips = false;  ///< a task has an `on_skip`

 private:
  struct Replays {
    Replays(const Scheduler& scheduler, const Sequence& sequence) : planner(scheduler, sequence) {}

    Planner planner;
    std::vector<std::unique_ptr<Instance>> instances;
  };

  template <class Add>
  auto append(Add add);
  void join_items(const Node& handle, const Submission& waiting);
  std::vector<std::size_t> items_for(std::span<const Task> awaited);
  Task add_task(const Submission& submission, const std::vector<std::size_t>& awaited);
  void write_out(const Sequence& other);
  void add_repeat(Recording& body, const Rounds& rounds);

  const std::uint64_t serial_;
  std::vector<std::uint32_t> checked_;  ///< the kernels with `Param`s, and the repeats
  Guarded<Replays> replays_{scheduler, sequence};
};

}  // namespace ceria::detail
