#include "TaskManager/node/node.hpp"

#include "TaskManager/base/garbage.hpp"
#include "TaskManager/base/persist.hpp"
#include "TaskManager/base/text.hpp"

namespace ceria {

Task::Task(const Task& other) noexcept : node_(other.node_) {
  if (node_ != nullptr) {
    node_->add_reference();
  }
}

Task::~Task() {
  // Only a node that no pool has any more ends here, and so never under the order's lock.
  if (node_ != nullptr && node_->drop_reference()) {
    delete node_;
    detail::collect_garbage();
  }
}

namespace detail {
namespace {

/// A sole owner needs no atomic operation: only an owner adds to the count.
bool drop_last(std::atomic<std::uint32_t>& count) {
  return count.load(std::memory_order_acquire) == 1 ||
         count.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

}  // namespace

Node::Node(Context& owner, Traits of_kind) : traits(of_kind), context(owner) { is_node = true; }

Links& Node::need_links() {
  if (!links_) {
    links_ = std::make_unique<Links>();
  }
  linked_ = true;
  return *links_;
}

std::span<Node* const> Node::holders() const {
  return linked_ ? std::span<Node* const>(links_->holders) : std::span<Node* const>();
}

std::span<const Task> Node::after() const {
  return linked_ ? std::span<const Task>(links_->after) : std::span<const Task>();
}

inline void Node::blank_out() {
  if (state() != State::blank) {
    move(State::done, State::blank);
  }
  if ((flags_.load(std::memory_order_relaxed) & (failing | has_children)) != 0) {
    failure_.reset();
    family.reset();
  }
  flags_.store(0, std::memory_order_relaxed);
  holds_.store(1, std::memory_order_relaxed);
  parts_.store(1, std::memory_order_relaxed);
  waiters_.store(nullptr, std::memory_order_relaxed);
  successors.reset();
}

void Node::rearm() {
  blank_out();
  reset(false);
}

void Node::recycle() {
  blank_out();
  if (std::exchange(linked_, false)) {
    links_->after.clear();
    links_->earlier_users.clear();
    links_->holders.clear();
    links_->all_ended = false;
    links_->passed = 0;
  }
  priority = 0;
  lane = any_lane;
  float_mode = FloatMode::current();
  access_count_ = 0;
  reset(true);
}

void Node::open(Handover handover) noexcept {
  pending_.store(0, std::memory_order_relaxed);
  proceed(handover);
}

void Node::catch_up() {
  arm(0);
  move(State::waiting, State::ready);
  start();
}

void Node::pass_through() noexcept {
  start();
  flatten([](Node& node) { node.drop_hold(); });
}

void Node::on_passed(Node& earlier) {
  if (traits.task && earlier.traits.task && earlier.has(failed)) {
    fail(earlier.failure());
  }
}

/// Whether the node is past all of `after`. If not, it is held until one more is done.
bool Node::pass_after() noexcept {
  const auto let_go_flat = [](Waiter& self) {
    static_cast<Node*>(self.context)->flatten([](Node& node) {
      // The waiter may be notified by another manager, which cannot keep this one alive.
      const auto keep = node.context.shared_from_this();
      node.let_go();
    });
  };
  for (Links& own = *links_; own.passed < own.after.size(); ++own.passed) {
    Node& earlier = *own.after[own.passed].node();
    if (!earlier.done() && !persist([&] { return can_queue_behind(earlier); })) {
      own.waiter = {let_go_flat, nullptr, this};
      pending_.store(1, std::memory_order_relaxed);
      if (earlier.add_waiter(own.waiter)) {
        return false;
      }
      pending_.store(0, std::memory_order_relaxed);
    }
    persist([&] { on_passed(earlier); });
  }
  return true;
}

void Node::proceed(Handover handover) noexcept {
  if (state() == State::waiting) {
    if (linked_ && !has(withdrawn) && !pass_after()) {
      return;
    }
    move(State::waiting, State::ready);
  }
  if (has(withdrawn)) [[unlikely]] {
    pass_through();
    return;
  }
  persist([&] {
    try {
      dispatch(handover);
    } catch (const std::bad_alloc&) {
      if (traits.task) {
        fail(current_failure());
      }
      throw;
    }
  });
}

void Node::await_failure() const {
  while (!has(failed)) {
    std::this_thread::yield();
  }
}

bool Node::start() noexcept {
  if (state() != State::running) {  // a device may start it, and give it back
    move(State::ready, State::running);
  }
  if ((flags_.fetch_or(started, std::memory_order_acq_rel) & failing) == 0) {
    return true;
  }
  await_failure();
  return false;
}

void Node::set_failure(const FailurePtr& cause, std::uint32_t flags) noexcept {
  failure_ = cause;
  if (traits.task && reports_itself()) {
    context.failures.add(cause, root);
  }
  flags_.fetch_or(flags, std::memory_order_release);
}

void Node::fail(const FailurePtr& cause) noexcept {
  if (set(failing)) {
    await_failure();
  } else {
    set_failure(cause, failed);
  }
}

bool Node::cancel() {
  const FailurePtr cause =
      make_failure(ErrorCode::cancelled, text(label(), " was cancelled before it started"));
  std::uint32_t flags = flags_.load(std::memory_order_acquire);
  do {
    if ((flags & (started | failing)) != 0) {
      return has(cancelled);
    }
  } while (!flags_.compare_exchange_weak(flags, flags | failing, std::memory_order_acq_rel));
  set_failure(cause, failed | cancelled);
  return true;
}

bool Node::try_hold() {
  std::uint32_t holds = holds_.load(std::memory_order_relaxed);
  while (holds != 0 && !holds_.compare_exchange_weak(holds, holds + 1)) {
  }
  return holds != 0;
}

void Node::drop_hold(bool ending_job) noexcept {
  // A descendant may add a hold at any time.
  if (has(has_children) ? holds_.fetch_sub(1, std::memory_order_acq_rel) == 1 : drop_last(holds_)) {
    release(ending_job);
    drop_part(ending_job);
  }
}

void Node::drop_part(bool ending_job) noexcept {
  if (drop_last(parts_)) {
    complete(ending_job);
  }
}

void Node::release(bool ending_job) noexcept {
  move(State::running, State::released);
  if (has(failed)) {
    spoil_outputs();
  } else if (const FailurePtr cause = has(child_failed) ? family->first_unheard() : nullptr) {
    fail(cause);  // the child has spoiled its own bytes, and the others are good
  }
  if (has(child_failed) && has(failed)) {
    family->stand_behind(failure_, root);
  }
  if (observer != nullptr) {
    observer->on_released(*this, ending_job);
    return;
  }
  const std::size_t count = successors.close();
  successors.for_each(count, [](Node& next) { prefetch_to_write(&next); });
  successors.for_each(count, [&](Node& next) {
    next.let_go(1, ending_job ? Handover::successor : Handover::shared);
  });
}

void Node::presume_predecessors_ended() const {
  std::uint64_t last =
      follows_device != 0 ? context.presumed_ended.load(std::memory_order_relaxed) : 0;
  while (last < follows_device &&
         !context.presumed_ended.compare_exchange_weak(last, follows_device)) {
  }
}

void Node::complete(bool ending_job) noexcept {
  if (has(behind_device)) {
    presume_predecessors_ended();  // once it has left the history, its successors cannot
  }
  wind_up();
  SmallVector<Node*, 2> ancestors;
  if (linked_) {
    persist([&] { ancestors = links_->holders; });
  }
  for (Node* ancestor : ancestors) {
    if (traits.task && has(failed) && !failure_->cancellation) {
      persist([&] { ancestor->family->add_failure(id, failure_); });
      ancestor->set(child_failed);
    }
  }
  move(State::released, State::done);
  if (observer != nullptr) {
    observer->on_done(*this, ending_job);
    return;
  }
  for (Waiter* waiter = waiters_.exchange(closed(), std::memory_order_acq_rel);
       waiter != nullptr;) {
    Waiter& current = *std::exchange(waiter, waiter->next);
    current.notify(current);
  }
  for (Node* ancestor : ancestors) {
    ancestor->flatten([](Node& node) { node.drop_hold(); });
  }
}

void Node::flatten(void (*step)(Node&)) noexcept {
  struct Stack {
    int depth = 0;
    std::vector<std::pair<void (*)(Node&), Node*>> deferred;
  };
  static constinit thread_local Stack* stack = nullptr;
  if (stack == nullptr) {
    Stack own;
    stack = &own;
    step(*this);
    while (!own.deferred.empty()) {
      const auto [next, target] = own.deferred.back();
      own.deferred.pop_back();
      next(*target);
    }
    stack = nullptr;
  } else if (stack->depth < 8) {
    ++stack->depth;
    step(*this);
    --stack->depth;
  } else {
    persist([&] { stack->deferred.emplace_back(step, this); });
  }
}

bool Node::add_waiter(Waiter& waiter) {
  waiter.next = waiters_.load(std::memory_order_acquire);
  while (waiter.next != closed()) {
    if (waiters_.compare_exchange_weak(waiter.next, &waiter, std::memory_order_acq_rel)) {
      return true;
    }
  }
  return false;
}

bool Node::remove_waiter(Waiter& waiter) noexcept {
  // Takes the whole list and adds the others again; the lock keeps two threads from doing so.
  static constinit SpinLock removing;
  bool found = false;
  Waiter* late = nullptr;
  {
    const Guard guard(removing);
    Waiter* list = waiters_.load(std::memory_order_acquire);
    while (list != closed() && !waiters_.compare_exchange_weak(list, nullptr)) {
    }
    while (list != nullptr && list != closed()) {
      Waiter& other = *std::exchange(list, list->next);
      if (&other == &waiter) {
        found = true;
      } else if (!add_waiter(other)) {
        other.next = std::exchange(late, &other);
      }
    }
  }
  while (late != nullptr) {
    Waiter& other = *std::exchange(late, late->next);
    other.notify(other);
  }
  return found;
}

}  // namespace detail
}  // namespace ceria
