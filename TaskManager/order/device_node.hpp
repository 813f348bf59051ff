#pragma once

#include "TaskManager/device/accelerator.hpp"
#include "TaskManager/node/node.hpp"

namespace ceria::detail {

/// A node that a device may run: what the device says of its job becomes the node's life cycle.
class DeviceNode : public Node, public DeviceJob {
 public:
  using Node::Node;

  [[nodiscard]] const DeviceJob* job() const final { return this; }
  Latch& latch() final { return *this; }
  bool on_start() final { return start(); }
  [[nodiscard]] bool is_failing() const final { return has(failing); }
  void on_failure(const FailurePtr& cause) override { fail(cause); }
  void on_skipped() final { drop_hold(); }
  void on_issued() final {
    add_part();
    drop_hold();
  }
  void on_fetching() final { add_part(); }
  void on_done() final { drop_part(); }
  [[nodiscard]] bool is_awaited() const final {
    const std::size_t count = successors.size();
    // The next in a chain was written by another core; a launch is long enough to fetch all of it.
    successors.for_each(std::min<std::size_t>(count, 1),
                        [](const Node& next) { prefetch_to_write(&next, 18); });
    return observer == nullptr && count == 0;
  }
  [[nodiscard]] std::string name() const final { return label(); }
  [[nodiscard]] std::uint64_t number() const final { return trace_number(); }

 protected:
  void send_to_device() {
    urgency = priority;
    rank = root;
    native_mode = float_mode;
    data = accesses();
    device->submit(*this);
  }
  void reset(bool /*whole*/) noexcept override {
    position = {};
    follows.clear();
  }
};

}  // namespace ceria::detail
