#pragma once

#include "TaskManager/history/history.hpp"
#include "TaskManager/node/node_pool.hpp"
#include "TaskManager/order/deferrals.hpp"
#include "TaskManager/order/loans.hpp"

#include <vector>

namespace ceria::detail {

/// The order of submission. A worker needs it only when its task submits or waits.
class Order {
 public:
  /// What the order's lock guards. No driver, no code of the program's and no search is called
  /// with that lock.
  struct State {
    NodePool pool;
    History history;
    std::uint64_t last_id = 0;
    std::uint64_t searches = 0;   ///< for cycles, so far
    std::size_t extra_nodes = 0;  ///< allowed past the limits, after a stall
    std::size_t extra_bytes = 0;
    bool closed = false;  ///< the manager is gone

    /// A replay that found nothing pending, and its data, which the history has yet to hear of.
    /// If it ends before anything else is submitted, its many buffers cost nothing.
    History::User unlisted;
    std::shared_ptr<const std::vector<DataAccess>> unlisted_data;
    bool barred = false;  ///< only the admission that has the lock of `waits` may enter nodes

    std::vector<Span> lent;  ///< wrapped memory that devices may have got since the last wait
    std::size_t merge_lent_at = 1024;
    std::vector<Storage*> foreign;  ///< of `wrap_cuda`, with handles left
    Loans loans;
  };
  using Locked = Guarded<State, SpinLock>::Locked;

  explicit Order(Context& owner) : context(owner) {}

  /// Gives a blank node back to the pool, with all that it has got so far. No lock is held.
  void discard(Node& node) noexcept {
    if (Links* links = node.links()) {
      const NodePtr<> parent(std::exchange(links->parent, nullptr));
      std::ranges::for_each(links->holders, [](Node* ancestor) { ancestor->drop_hold(); });
    }
    node.abandon();
    node.recycle();
    state.lock()->pool.give_back(node);
  }

  Context& context;
  alignas(2 * cache_line) Guarded<State, SpinLock> state;
  Guarded<Waits> waits;
  Deferrals deferrals;
  /// What unfinished nodes keep alive; see `Ballast`.
  std::atomic<std::size_t> kept_bytes{0};
  std::atomic<std::size_t> kept_blocks{0};
};

/// Memory that a node keeps alive until it is done. Too much of it holds submitters back.
class Ballast {
 public:
  void take(Order& order, std::size_t bytes) {
    if (bytes >= tuning::counted_block) {
      order.kept_bytes += bytes_ = bytes;
      ++order.kept_blocks;
    }
  }
  void drop(Order& order) {
    if (bytes_ != 0) {
      order.kept_bytes -= std::exchange(bytes_, 0);
      --order.kept_blocks;
    }
  }

 private:
  std::size_t bytes_ = 0;
};

}  // namespace ceria::detail
