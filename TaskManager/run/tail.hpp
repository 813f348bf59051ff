#pragma once

#include "TaskManager/run/task_node.hpp"

#include <ceria/buffer.hpp>

#include <span>
#include <vector>

namespace ceria::detail {

/// Makes work that reduces `combinable`, and returns the buffers for its copies, if a device could
/// keep them.
std::vector<Memory> allocate_copies(HostAllocator& allocator, Work& work);

/// Appends the first accesses of the tail of `work`: what it reduces into, and then the `copies`.
void add_tail_accesses(const Work& work, std::span<const Memory> copies, Role copy_role,
                       std::vector<DataAccess>& accesses);

/// Ends a task, and stands for it in handles. The task works on copies of what it reduces into,
/// and its tail combines them into the buffers. A tail may also bring more bytes home.
class Tail : public DeviceNode {
 public:
  explicit Tail(Scheduler& owner);

  /// `reducer` is null for a task that reduces nothing.
  void follow(const Node& origin, TaskNode* reducer, std::span<DataAccess> all);

  [[nodiscard]] std::string label() const final { return name_; }
  bool cancel() final;
  void on_refused(const FailurePtr& cause) final;

 protected:
  void dispatch(Handover handover) final;
  bool can_queue_behind(const Node& /*origin*/) final { return reducer_ && reducer_->keeps_copies; }
  void spoil_outputs() noexcept final;
  void reset(bool all) noexcept override;

  Scheduler& scheduler_;

 private:
  void combine_on_host() noexcept;

  TaskNode* reducer_ = nullptr;
  std::size_t reductions_ = 0;
  bool refused_ = false;
  std::string name_;
};

}  // namespace ceria::detail
