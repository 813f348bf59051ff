#pragma once

#include "TaskManager/graph/sequence.hpp"
#include "TaskManager/run/scheduler.hpp"

#include <memory>
#include <vector>

namespace ceria::detail {

struct PlannedBatch {
  std::shared_ptr<Batch> batch;
  Accelerator* device;
  Window items;
};

/// How some items are run: each by itself, or as part of one of these batches.
struct ReplayPlan {
  /// Whether one batch is all there is.
  [[nodiscard]] bool fused() const { return batches.size() == 1 && batches[0].items == items; }

  Window items;
  std::vector<PlannedBatch> batches;  ///< in order
};
using PlanPtr = std::shared_ptr<const ReplayPlan>;

/// Decides which items of a sequence go into batches. Its owner's lock guards it.
class Planner {
 public:
  Planner(const Scheduler& scheduler, const Sequence& sequence)
      : scheduler_(scheduler), sequence_(sequence) {}

  /// The best plan as far as is known. `certain` says whether that is final.
  PlanPtr plan(std::size_t expected_rounds, bool& certain);
  [[nodiscard]] const PlanPtr& latest() const { return plan_; }
  /// A fused plan as a `replay_while` that its device ends by itself; null if that cannot.
  PlanPtr as_loop(const PlanPtr& fused, const DataAccess& flag);
  /// The plan for some of the items, without batches.
  PlanPtr unfused(Window items);

 private:
  /// Where an item would run if it were judged alone.
  struct Choice {
    Accelerator* device = nullptr;  ///< set if it should be part of a batch there
    bool certain = true;            ///< false while a cost is still to be measured
    bool follows = false;           ///< it takes less time than leaving a batch would

    friend bool operator==(const Choice&, const Choice&) = default;
  };
  using Devices = std::vector<Accelerator*>;

  [[nodiscard]] Choice choice_for(const Work* work, std::size_t rounds) const;
  [[nodiscard]] Devices place_items() const;
  bool add_batch(ReplayPlan& plan, Accelerator& device, Window items) const;
  void add_batches(ReplayPlan& plan, const Devices& devices) const;
  [[nodiscard]] PlanPtr make_plan(Devices devices) const;

  const Scheduler& scheduler_;
  const Sequence& sequence_;
  std::vector<Choice> choices_;  ///< none if no task may run on a device
  bool has_choices_ = false;     ///< a task has several processors
  bool certain_ = true;
  Devices devices_;  ///< for each item, as `plan_` has it
  PlanPtr plan_;
  std::vector<PlanPtr> unfused_;

  struct Loop {
    PlanPtr fused;
    DataAccess flag;
    PlanPtr plan;
  };
  std::deque<Loop> loops_;  ///< the latest few
};

}  // namespace ceria::detail
