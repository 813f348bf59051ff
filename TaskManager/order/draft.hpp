#pragma once

#include "TaskManager/order/order.hpp"

#include <cstddef>

namespace ceria::detail {

/// How many more nodes a stall allows. Compound growth lets any number through in minutes, while
/// one slow task costs little memory.
constexpr std::size_t stall_allowance(std::size_t pending) { return pending / 8 + 1; }

/// The node of a task that is being submitted. Unless `Admission::commit` gets it, it never runs.
class Draft {
 public:
  /// Takes a node that is made of `parts`, if it is new. Holds the caller back while too much is
  /// pending, unless that may wait for it.
  template <class Kind, class... Parts>
  Draft(Order& order, std::in_place_type_t<Kind> /*kind*/, Parts&... parts) : order_(order) {
    Order::Locked state = order.state.lock();
    if (is_crowded(*state)) [[unlikely]] {
      hold_back(state);
    }
    node_ = &state->pool.take<Kind>(parts...);
    state.unlock();
    node_->recycle();
    if (Frame::is_outsider()) {
      order.context.executor->note_submission();
    }
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (node_ != nullptr) [[unlikely]] {
      give_up();
    }
  }

  template <class Kind = Node>
  [[nodiscard]] Kind& node() const {
    return static_cast<Kind&>(*node_);
  }

 private:
  friend class Admission;

  /// Whether too many nodes may be unfinished, or keep too much memory. Tasks that wait for a
  /// `Completion` hold nobody back, since their event may depend on what is submitted next.
  [[nodiscard]] bool is_crowded(const Order::State& state, std::size_t slack = 0) const {
    const std::size_t deferred = order_.deferrals.count();
    return state.pool.live().size() + slack >=
               order_.context.settings.max_pending + state.extra_nodes + deferred ||
           (is_heavy(state) && deferred == 0);
  }
  [[nodiscard]] bool is_heavy(const Order::State& state) const {
    return order_.kept_blocks.load(std::memory_order_relaxed) > tuning::pending_blocks &&
           order_.kept_bytes > tuning::pending_bytes + state.extra_bytes;
  }
  void hold_back(Order::Locked& state) const;
  void give_up() noexcept;

  Order& order_;
  Node* node_ = nullptr;
  bool entered_ = false;  ///< then it has a reference to the node
};

}  // namespace ceria::detail
