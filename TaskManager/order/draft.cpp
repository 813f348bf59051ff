#include "TaskManager/order/draft.hpp"

#include <ceria/detail/interpreter.hpp>

namespace ceria::detail {
namespace {

/// A cheap guess at whether a good part of the nodes has finished.
bool is_draining(const std::vector<Node*>& live, std::size_t max_pending, std::size_t deferred) {
  const std::size_t step = live.size() / 32 + 1;
  std::size_t finished = 0;
  for (std::size_t index = 0; index < live.size(); index += step) {
    finished += live[index]->done() ? step : 0;
  }
  return finished > max_pending / 4 || live.size() < max_pending / 2 + 1 + deferred;
}

bool has_own_view(Guarded<Waits>& waits) {
  const auto is_own = [](const OpenView* view) {
    return view->mover.load(std::memory_order_relaxed) == std::this_thread::get_id();
  };
  return std::ranges::any_of(waits.lock()->views, is_own);
}

}  // namespace

// Only the nodes that were pending at first count as progress: other work may go on for ever while
// these wait for the submitter.
void Draft::hold_back(Order::Locked& state) const {
  bool exempt = !Frame::is_outsider();
  if (!exempt && OpenView::count != 0) {
    state.unlocked([&] { exempt = has_own_view(order_.waits); });
  }
  if (exempt) {
    return;
  }
  state->pool.sweep();
  const std::size_t max_pending = order_.context.settings.max_pending;
  const std::vector<Node*>& live = state->pool.live();
  const auto is_older = [last = state->last_id](const Node* node) { return node->id <= last; };
  std::size_t older = live.size();
  std::int64_t nap = 50 * tuning::microsecond;
  std::int64_t since = now();
  std::int64_t looked = since;
  // Going on with little room would mean a sweep for every few tasks.
  while (is_crowded(*state, max_pending / 8)) {
    state.unlocked([&] {
      Interruptible::poll();
      const Blocking blocking(*order_.context.executor);
      std::this_thread::sleep_for(std::chrono::nanoseconds(nap));
    });
    nap = std::min(2 * nap, 4 * tuning::millisecond);
    if (!is_draining(live, max_pending, order_.deferrals.count()) &&
        now() - looked <= tuning::stalled_submitter / 10) {
      continue;
    }
    looked = now();
    state->pool.sweep();
    const auto left =
        static_cast<std::size_t>(std::ranges::partition_point(live, is_older) - live.begin());
    if (left < older) {
      state->extra_nodes -= std::min(state->extra_nodes, std::exchange(older, left) - left);
      since = looked;
    } else if (looked - since >= tuning::stalled_submitter) {
      state->extra_nodes += stall_allowance(std::max(left, max_pending));
      state->extra_bytes += is_heavy(*state) ? order_.kept_bytes / 2 : 0;
      since = looked;
    }
  }
}

void Draft::give_up() noexcept {
  if (entered_) {
    const NodePtr<> reference(node_);
    order_.waits.lock().unlock();  // a search that began before it was withdrawn may look at it
    node_->abandon();
  } else {
    order_.discard(*node_);
  }
}

}  // namespace ceria::detail
