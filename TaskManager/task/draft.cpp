#include "TaskManager/task/draft.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/support/clock.hpp"

namespace ceria::detail {

namespace {

/// Returns when the pool has room. Only the nodes that were pending at first count as progress:
/// other work may go on for ever while these wait for the submitter.
void hold_back(Core& core, std::unique_lock<SpinLock>& lock) {
  Order& order = core.order;
  const std::uint64_t last = order.last_id;
  const std::vector<Node*>& live = order.pool.live();
  std::size_t older = live.size();
  std::int64_t nap = 50 * tuning::microsecond;
  std::int64_t since = now();
  std::int64_t looked = since;
  lock.unlock();
  const Blocking blocking(*core.executor);
  while (true) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(nap));
    nap = std::min(2 * nap, 4 * tuning::millisecond);
    lock.lock();
    if (order.pool.draining() || now() - looked > tuning::stalled_submitter / 10) {
      looked = now();
      order.pool.sweep();
      const auto is_older = [&](const Node* node) { return node->id <= last; };
      const auto left = static_cast<std::size_t>(
          std::partition_point(live.begin(), live.end(), is_older) - live.begin());
      if (left < older) {
        order.overdraft -= std::min(order.overdraft, std::exchange(older, left) - left);
        since = looked;
      } else if (looked - since >= tuning::stalled_submitter) {
        order.overdraft += overdraft_step(std::max(left, core.settings.max_pending));
        since = looked;
      }
      if (!order.pool.full(order.overdraft)) {
        return;
      }
    }
    lock.unlock();
  }
}

}  // namespace

Draft::Draft(Core& core) {
  Order& order = core.order;
  {
    std::unique_lock lock(order.lock);
    if (order.pool.crowded(order.overdraft) && Frame::innermost() == nullptr &&
        !order.has_view(std::this_thread::get_id())) [[unlikely]] {
      order.pool.sweep();
      if (order.pool.full(order.overdraft)) {
        hold_back(core, lock);
      }
    }
    node_ = &order.pool.take();
  }
  node_->recycle();
  if (Frame::innermost() == nullptr) {
    core.executor->note_submission();
  }
}

Draft::~Draft() {
  if (node_ != nullptr) {
    node_->drop_function();
    node_->details.payload.reset();
    node_->details.after.clear();
    node_->details.work.on_skip.reset();
    const std::lock_guard lock(node_->core->order.lock);
    node_->core->order.pool.give_back(*node_);
  }
}

}  // namespace ceria::detail
