#pragma once

#include "TaskManager/order/device_node.hpp"
#include "TaskManager/run/host_loop.hpp"
#include "TaskManager/run/partials.hpp"
#include "TaskManager/run/placement.hpp"
#include "TaskManager/run/scheduler.hpp"

#include <memory>

namespace ceria::detail {

/// A node that runs `work`, or a window of it, on the processor that it is placed on.
class Launch : public DeviceNode, private HostLoop::Body {
 public:
  explicit Launch(Scheduler& owner);

  [[nodiscard]] std::string label() const final { return work->label(); }
  void on_refused(const FailurePtr& cause) final;
  void on_fetched(std::size_t reduction, const std::byte* copy) final;

  Scheduler& scheduler;
  std::unique_ptr<Partials> partials;  ///< of a whole task that reduces
  DeviceSet refused;                   ///< those that gave it back

 protected:
  /// The task that a piece is part of, or else this one.
  virtual Launch& whole() { return *this; }
  [[nodiscard]] virtual Demand demand() const;
  /// Takes a task that is placed, and not to run in one piece. False if it is to after all.
  virtual bool run_in_pieces(const SharePlan& /*plan*/) { return false; }
  /// The calls on the host have returned, or were skipped; a frame of the task is open.
  virtual void end_on_host(bool /*ran*/) noexcept {}

  void dispatch(Handover handover) override;
  void wind_up() noexcept override;
  void reset(bool all) noexcept override;

  Placement placement_;
  bool placed_ = false;
  Checks checks_ = Checks::none;  ///< of this run on the workers
  std::atomic<std::uint32_t> fault_flag_{0};

 private:
  /// False if it goes on by other means.
  bool place();
  /// Brings its late arguments home, and reads them. False if it goes on by other means.
  bool look_at_late();
  /// Of its kernel, where it is placed; null for other work.
  [[nodiscard]] const Variant* variant() const;
  void send_to_host(Handover handover);
  void run_on_host() noexcept;
  void finish_on_host(bool ran) noexcept;
  void call(Window part, const Block& block) noexcept final;
  void end_calls(std::int64_t busy) noexcept final;

  std::unique_ptr<HostLoop> loop_;
  FailurePtr refusal_;
};

}  // namespace ceria::detail
