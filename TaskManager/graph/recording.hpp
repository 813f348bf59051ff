#pragma once

#include "TaskManager/graph/edges.hpp"
#include "TaskManager/graph/instance.hpp"
#include "TaskManager/graph/param.hpp"
#include "TaskManager/graph/placement.hpp"

#include <ceria/detail/submit.hpp>

#include <memory>
#include <mutex>
#include <vector>

namespace ceria::detail {

/// What a `Graph` holds: checked tasks that never run themselves, and the instances that run them.
class Recording : public std::enable_shared_from_this<Recording> {
 public:
  explicit Recording(Core& owner);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  static std::shared_ptr<Recording> make(Core& core);

  /// While recording.
  Task add(const Submission& submission);
  Task add(const Recording& other, std::size_t count);
  void finish();

  [[nodiscard]] const std::vector<Node*>& tasks() const { return tasks_; }
  [[nodiscard]] const std::vector<Edge>& data_edges() const { return data_edges_; }
  [[nodiscard]] const std::vector<Edge>& explicit_edges() const { return explicit_edges_; }

  /// Fills in a replay's node: all the data, and the tasks outside that were waited for.
  void describe(Node& replay) const;

  /// All the data that the tasks read or write.
  [[nodiscard]] const auto& data() const { return footprint_; }

  [[nodiscard]] std::size_t param_bytes() const { return param_bytes_; }
  /// Reads the `Param`s, and throws if a value does not suit its parameter.
  void read_params(std::byte* values) const;
  /// Gives the tasks these values. No replay is under way, but for work already on devices.
  void set_params(const std::byte* values);

  /// The best plan as far as is known. `certain` says whether that is final.
  std::shared_ptr<const ReplayPlan> plan(std::size_t expected_rounds, bool& certain);
  /// The plan for some of the tasks, without batches.
  std::shared_ptr<const ReplayPlan> unfused(Window tasks);
  /// An idle instance of the plan, now marked as busy.
  Instance& instance(const std::shared_ptr<const ReplayPlan>& plan, std::size_t rounds);

  Core& core;
  /// Replays share the values and the callables, so they take turns. Guarded by the order's lock.
  Turn turn;

 private:
  struct ParamUse {
    std::shared_ptr<const ParamCell> cell;
    std::size_t task;
    std::size_t argument;
    std::size_t offset;
  };

  Node& append(NodePtr node);
  void place_join(const Node& join);
  Node* append_check(const Task& outside);
  bool add_batch(ReplayPlan& plan, Accelerator& device, Window tasks) const;
  void add_batches(ReplayPlan& plan, std::span<Accelerator* const> devices) const;
  std::shared_ptr<const ReplayPlan> make_plan() const;

  std::shared_ptr<Core> keep_core_;
  std::vector<std::shared_ptr<const void>> kept_;  ///< buffers, and graphs replayed within
  std::vector<Node*> tasks_;                       ///< each holds a reference
  /// What the handles of nested replays stand for. A join would cut batches short, so it becomes
  /// one of the tasks only when it is waited for.
  std::vector<NodePtr> unplaced_joins_;
  std::vector<Edge> data_edges_;
  std::vector<Edge> explicit_edges_;
  std::vector<Task> outside_;
  std::shared_ptr<const std::vector<Argument>> footprint_;
  std::vector<ParamUse> params_;
  std::size_t param_bytes_ = 0;
  bool uses_devices_ = false;
  bool has_choices_ = false;

  std::mutex mutex_;  ///< guards all below
  std::vector<Choice> choices_;
  bool certain_ = true;
  std::vector<Accelerator*> devices_;  ///< for each task, as `plan_` has it
  std::shared_ptr<const ReplayPlan> plan_;
  std::vector<std::shared_ptr<const ReplayPlan>> unfused_;
  std::vector<std::unique_ptr<Instance>> instances_;
};

}  // namespace ceria::detail
