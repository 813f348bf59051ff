#include "TaskManager/task/lifecycle.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/support/text.hpp"
#include "TaskManager/task/disposal.hpp"

namespace ceria::detail {
namespace {

/// A sole owner needs no atomic operation: only an owner adds to the count.
bool drop_last(std::atomic<std::uint32_t>& count) {
  return count.load(std::memory_order_acquire) == 1 ||
         count.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

void await_failure(const Node& node) {
  while (!node.has(Node::failed)) {
    std::this_thread::yield();
  }
}

void set_failure(Node& node, const FailurePtr& failure, std::uint32_t flags) {
  node.details.failure = failure;
  // A view or a hand-back only passes on what spoiled its data. A piece's whole task logs.
  if (node.kind != Kind::view && node.kind != Kind::action && !node.is_piece()) {
    node.core->failures.add(failure, node.root);
  }
  node.flags.fetch_or(flags, std::memory_order_release);
}

void spoil_outputs(Node& node) {
  const bool launched =
      node.kind == Kind::batch || (node.kind == Kind::tail && node.details.device != nullptr);
  if ((node.kind != Kind::task && node.kind != Kind::fill && !launched) || node.is_piece() ||
      (node.kind == Kind::batch && node.details.unfused)) {
    return;
  }
  for (const Argument& argument : node.arguments) {
    if (is_data(argument) && writes(argument)) {
      node.core->directory.spoil(span_of(argument), argument.storage, node.details.failure);
    }
  }
}

void release(Node& node, bool ending_job) {
  if (node.has(Node::failed)) {
    spoil_outputs(node);
  }
  if (node.observer != nullptr) {
    node.observer->on_released(node, ending_job);
    return;
  }
  const std::size_t count = node.successors.close();
  node.successors.for_each(count, [](Node& next) { prefetch_to_write(&next); });
  node.successors.for_each(count, [&](Node& next) {
    if (next.pending.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      node.core->scheduler.dispatch(next, ending_job ? Handover::successor : Handover::shared);
    }
  });
}

void notify_waiters(Node& node) {
  Waiter* waiter = node.waiters.exchange(Node::closed(), std::memory_order_acq_rel);
  while (waiter != nullptr) {
    Waiter* next = waiter->next;
    waiter->notify(*waiter);
    waiter = next;
  }
}

void complete(Node& node, bool ending_job) {
  SmallVector<Node*, 2> holders;
  if (!node.plain) {
    node.core->scheduler.settle(node);
    drop_captures(node);
    holders = node.details.holders;
  }
  if (node.observer != nullptr) {
    node.observer->on_done(node, ending_job);
    return;
  }
  notify_waiters(node);
  for (Node* holder : holders) {
    flatten([](Node& ancestor) { drop_hold(ancestor); }, *holder);
  }
}

}  // namespace

bool start(Node& node) {
  const std::uint32_t before = node.flags.fetch_or(Node::started, std::memory_order_acq_rel);
  if ((before & Node::failing) == 0) {
    return true;
  }
  await_failure(node);
  return false;
}

void fail(Node& node, const FailurePtr& failure) {
  if ((node.flags.fetch_or(Node::failing, std::memory_order_acq_rel) & Node::failing) == 0) {
    set_failure(node, failure, Node::failed);
  } else {
    await_failure(node);
  }
}

bool cancel(Node& node) {
  const FailurePtr failure =
      make_failure(ErrorCode::cancelled, text(node.label(), " was cancelled before it started"));
  std::uint32_t untouched = 0;
  if (!node.flags.compare_exchange_strong(untouched, Node::failing, std::memory_order_acq_rel)) {
    return node.has(Node::cancelled);
  }
  set_failure(node, failure, Node::failed | Node::cancelled);
  return true;
}

void drop_hold(Node& node, bool ending_job) {
  // A descendant may add a hold at any time.
  const bool last = node.has(Node::has_children)
                        ? node.holds.fetch_sub(1, std::memory_order_acq_rel) == 1
                        : drop_last(node.holds);
  if (last) {
    release(node, ending_job);
    drop_part(node, ending_job);
  }
}

void drop_part(Node& node, bool ending_job) {
  if (drop_last(node.parts)) {
    complete(node, ending_job);
  }
}

bool try_hold(Node& node) {
  std::uint32_t holds = node.holds.load(std::memory_order_relaxed);
  while (holds != 0 && !node.holds.compare_exchange_weak(holds, holds + 1)) {
  }
  return holds != 0;
}

void flatten(void (*step)(Node&), Node& node) {
  struct Stack {
    int depth = 0;
    std::vector<std::pair<void (*)(Node&), Node*>> deferred;
  };
  static constinit thread_local Stack* stack = nullptr;
  if (stack == nullptr) {
    Stack own;
    stack = &own;
    step(node);
    while (!own.deferred.empty()) {
      const auto [next, target] = own.deferred.back();
      own.deferred.pop_back();
      next(*target);
    }
    stack = nullptr;
  } else if (stack->depth < 8) {
    ++stack->depth;
    step(node);
    --stack->depth;
  } else {
    stack->deferred.emplace_back(step, &node);
  }
}

bool add_waiter(Node& node, Waiter& waiter) {
  waiter.next = node.waiters.load(std::memory_order_acquire);
  while (waiter.next != Node::closed()) {
    if (node.waiters.compare_exchange_weak(waiter.next, &waiter, std::memory_order_acq_rel)) {
      return true;
    }
  }
  return false;
}

bool remove_waiter(Node& node, Waiter& waiter) {
  // Takes the whole list and adds the others again; the lock keeps two threads from doing so.
  std::unique_lock lock(node.core->order.lock);
  Waiter* list = node.waiters.load(std::memory_order_acquire);
  while (list != Node::closed() && !node.waiters.compare_exchange_weak(list, nullptr)) {
  }
  bool found = false;
  std::vector<Waiter*> late;
  while (list != nullptr && list != Node::closed()) {
    Waiter& other = *std::exchange(list, list->next);
    if (&other == &waiter) {
      found = true;
    } else if (!add_waiter(node, other)) {
      late.push_back(&other);
    }
  }
  lock.unlock();
  for (Waiter* other : late) {
    other->notify(*other);
  }
  return found;
}

}  // namespace ceria::detail
