#pragma once

#include "TaskManager/run/split_run.hpp"

namespace ceria::detail {

/// A whole task with any body and any options, whether it was submitted or is part of a replay.
class TaskNode : public Launch {
 public:
  using Launch::Launch;

  /// Makes a blank node run `task`, which must last as long.
  void take(const Work& task);

  void want_at_home(Span span) final;
  DataAccesses keep_copies() final;

  /// The buffers that a device may leave its reductions in, for a tail to combine them there.
  DataAccesses copies;
  bool keeps_copies = false;  ///< it has

 protected:
  void dispatch(Handover handover) override;
  bool can_queue_behind(const Node& earlier) final;
  void on_passed(Node& earlier) final;
  void end_on_host(bool ran) noexcept override;
  void spoil_outputs() noexcept final;
  void wind_up() noexcept override;
  void reset(bool all) noexcept override;

 private:
  bool run_in_pieces(const SharePlan& plan) final;

  std::unique_ptr<SplitRun> split_;
  std::atomic<std::uint64_t> wanted_home_{0};  ///< a bit for each access that the host waits for
};

/// The program's code in `node` may rely on the end of a task that it waits for, as it may after
/// `Task::wait`. So it also waits for the hand-backs that are due then.
void follow_hand_backs(const Scheduler& scheduler, Node& node, const Node& awaited);

}  // namespace ceria::detail
