#pragma once

#include "TaskManager/base/float_mode.hpp"
#include "TaskManager/base/latch.hpp"
#include "TaskManager/base/small_vector.hpp"
#include "TaskManager/exec/context.hpp"
#include "TaskManager/node/family.hpp"
#include "TaskManager/node/successors.hpp"
#include "TaskManager/region/data_access.hpp"

#include <ceria/task.hpp>

#include <atomic>
#include <cassert>
#include <memory>
#include <string>
#include <vector>

namespace ceria::detail {

class DeviceJob;

/// Someone who wants to hear that a node is done.
struct Waiter {
  void (*notify)(Waiter& self) = nullptr;
  Waiter* next = nullptr;
  void* context = nullptr;
};

/// Follows a node that is not in the order: a piece of a loop, or a step of a replay.
/// `ending_job` says that the calling worker has nothing more to do, and can run a successor.
class Observer {
 public:
  /// The node that these are part of.
  virtual Node& owner() = 0;
  virtual void on_released(Node& node, bool ending_job) = 0;
  /// The node may be used again, or destroyed, before this returns.
  virtual void on_done(Node& node, bool ending_job) = 0;
  /// What a trace calls the node in its present run.
  virtual std::uint64_t trace_number(const Node& node) = 0;
  /// For a running task that reduces: whether its tail still follows other tasks. If so, `latch`
  /// is let go once, when those are released.
  virtual bool delays_for_tail(Node& /*task*/, Latch& /*latch*/) { return false; }

 protected:
  ~Observer() = default;
};

/// The edges that do not come from a node's data, and which most nodes lack. They are fixed when it
/// is entered, and the order's lock guards them against the sweep once it is done.
struct Links {
  std::vector<Task> after;        ///< must be done first
  std::size_t passed = 0;         ///< of those
  Waiter waiter;                  ///< for the next of those
  Node* parent = nullptr;         ///< holds a reference
  SmallVector<Node*, 2> holders;  ///< ancestors whose place it takes, and which it holds
  /// Of what a task reduces into, a tail combines into, or a hand-back takes.
  std::vector<Task> earlier_users;
  /// What `find_unended` last found of a proxy, which the order's lock always guards.
  Task unended;
  bool all_ended = false;
};

/// How the order treats a kind of node.
struct Traits {
  bool task : 1 = false;      ///< the program's work: its failure is logged, and passed to a parent
  bool has_body : 1 = false;  ///< it runs the program's code, which has spans of its data
  bool checked : 1 = false;   ///< as a child, it is refused if it oversteps its parent's rights
  bool joinable : 1 = false;  ///< one join may stand for it and others in a history
  bool view : 1 = false;      ///< the program ends it, so `TaskManager::wait` does not wait for it
  bool proxy : 1 = false;     ///< to the program, it ends with the nodes in its links
  bool opaque : 1 = false;    ///< it runs tasks that are not its children
  bool recorded : 1 = false;  ///< it only names a task of a recording, and never runs
};

/// Anything with a place in the order, or a part of such a thing: its edges and its life cycle.
/// What it does is up to the classes derived from it, one for each kind.
///
/// The members are grouped in cache lines by the threads that touch them.
class alignas(cache_line) Node : public Latch, public Job {
 public:
  enum class State : std::uint8_t {
    blank,     ///< in the pool, or being filled in
    waiting,   ///< for its predecessors
    ready,     ///< for a processor, or for its data
    running,   ///< or being skipped
    released,  ///< later work may follow: on the CPU it has run, on a device it is enqueued
    done,
  };

  /// What other threads may do to it, at any time.
  enum Flag : std::uint32_t {
    started = 1,
    failing = 2,  ///< someone is about to set `failed`
    failed = 4,
    cancelled = 8,
    withdrawn = 16,  ///< its admission broke off, and it only passes the order on
    has_children = 32,
    child_failed = 64,
    open_family = 128,  ///< a descendant may wait for a node that is not one
    outlasts = 256,     ///< a `Completion` or an `InTask` may hold it
    announcing = 512,   ///< it is done, and the program has asked whether it is
    announced = 1024,   ///< the program has been told of its end
    closed_view = 2048,
    behind_device = 4096,  ///< `follows_device` is set; this spares a worker that cache line
  };

  Node(Context& owner, Traits of_kind);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  virtual ~Node() = default;

  // What differs between the kinds.

  /// What messages call it.
  [[nodiscard]] virtual std::string label() const = 0;
  /// Fails the node as cancelled if it has not started. The order's lock is held.
  virtual bool cancel();
  /// Lets go of the program's objects in a node that will never run. No lock is held.
  virtual void abandon() noexcept {}
  /// What a device would be given; null for a kind that none runs.
  [[nodiscard]] virtual const DeviceJob* job() const { return nullptr; }
  /// The host is about to need these bytes, which the node writes.
  virtual void want_at_home(Span /*span*/) {}
  /// The node of the order that has the turn which this one needs; and those that need its own.
  [[nodiscard]] virtual Node* turn_holder() const { return nullptr; }
  virtual void list_turn_seekers(std::vector<Node*>& /*seekers*/) const {}

  // The life cycle.

  /// Makes a node that is done, or was never entered, blank again.
  void recycle();
  /// Lets a node that is done run again as it is.
  void rearm();
  /// Makes a blank node wait, with `count` holds on its latch.
  void arm(std::uint32_t count) {
    move(State::blank, State::waiting);
    pending_.store(count, std::memory_order_relaxed);
  }
  void hold() noexcept final { pending_.fetch_add(1, std::memory_order_relaxed); }
  void let_go() noexcept final { let_go(1, Handover::shared); }
  void let_go(std::uint32_t count, Handover handover) noexcept {
    if (pending_.fetch_sub(count, std::memory_order_acq_rel) == count) {
      proceed(handover);
    }
  }
  /// The same as letting go of all holds, for a latch that no other thread knows of.
  void open(Handover handover) noexcept;

  /// Starts a blank node whose task is running already.
  void catch_up();
  /// Whether the node is to run: false if it has failed or was cancelled. It cannot be cancelled
  /// afterwards.
  bool start() noexcept;
  /// Records the node's failure, unless it has one.
  void fail(const FailurePtr& cause) noexcept;

  /// A running node has one hold of its own. The last releases it, and drops its own part.
  void add_hold() { holds_.fetch_add(1, std::memory_order_relaxed); }
  /// Adds a hold to a node that `has_children`, unless it has none left.
  bool try_hold();
  [[nodiscard]] bool is_held() const { return holds_.load() != 0; }
  void drop_hold(bool ending_job = false) noexcept;

  /// The last part makes the node done; it must not be touched afterwards.
  void add_part() { parts_.fetch_add(1, std::memory_order_relaxed); }
  void drop_part(bool ending_job = false) noexcept;

  /// See `Context::presumed_ended`.
  void presume_predecessors_ended() const;

  /// Has the waiter notified when the node is done. False if it is done already.
  bool add_waiter(Waiter& waiter);
  /// Takes a waiter back. False if the node is done, and the waiter is notified after all.
  bool remove_waiter(Waiter& waiter) noexcept;

  /// The state is exact only for the thread that moves the node on. These two are for all.
  [[nodiscard]] bool released() const { return successors.closed(); }
  [[nodiscard]] bool done() const { return waiters_.load(std::memory_order_acquire) == closed(); }
  /// The tasks behind a view may end, and be seen to, before the view's closer has made it done.
  [[nodiscard]] bool finished_with_data() const { return done() || (traits.view && released()); }
  /// As the program sees it: a cancelled task has ended, although it keeps its place for a while.
  [[nodiscard]] bool ended() const { return done() || has(cancelled); }
  [[nodiscard]] State state() const { return state_.load(std::memory_order_acquire); }

  [[nodiscard]] bool has(Flag flag) const {
    return (flags_.load(std::memory_order_acquire) & flag) != 0;
  }
  /// Returns whether the first flag was set before.
  bool set(Flag flag, std::uint32_t more = 0) {
    return (flags_.fetch_or(flag | more, std::memory_order_acq_rel) & flag) != 0;
  }
  /// Readable once `failed` is set.
  [[nodiscard]] const FailurePtr& failure() const { return failure_; }

  /// Null unless it has any.
  [[nodiscard]] Links* links() const { return linked_ ? links_.get() : nullptr; }
  /// Before the node is entered: a search reads them without the order's lock.
  Links& need_links();
  [[nodiscard]] Node* parent() const { return linked_ ? links_->parent : nullptr; }
  [[nodiscard]] std::span<Node* const> holders() const;
  [[nodiscard]] std::span<const Task> after() const;

  [[nodiscard]] std::span<DataAccess> accesses() const { return {accesses_, access_count_}; }
  /// Whoever makes the node keeps them.
  void set_accesses(std::span<DataAccess> all) {
    accesses_ = all.data();
    access_count_ = static_cast<std::uint32_t>(all.size());
  }

  [[nodiscard]] bool joinable() const { return traits.joinable; }
  [[nodiscard]] std::uint64_t trace_number() const {
    return observer != nullptr ? observer->trace_number(*this) : id;
  }

  void add_reference() { references_.fetch_add(1, std::memory_order_relaxed); }
  /// The same while no other thread knows the node.
  void add_first_handle() { references_.store(2, std::memory_order_relaxed); }
  /// Returns whether that was the last, and the caller is to delete the node.
  [[nodiscard]] bool drop_reference() {
    return references_.fetch_sub(1, std::memory_order_acq_rel) == 1;
  }
  [[nodiscard]] bool has_handles() const { return references_.load(std::memory_order_acquire) > 1; }

 protected:
  /// The node is ready, or has been let go again. It is tried anew if it throws for lack of memory,
  /// and a task has then failed.
  virtual void dispatch(Handover handover) = 0;
  /// Whether the node need not wait for one of `after` to be done: a device keeps the order.
  virtual bool can_queue_behind(const Node& /*earlier*/) { return false; }
  /// One of `after` is passed. By default, a task takes over the failure of a task.
  virtual void on_passed(Node& earlier);
  /// A node that has failed is being released: spoils what it was to write.
  virtual void spoil_outputs() noexcept {}
  /// Just before the node is done.
  virtual void wind_up() noexcept {}
  /// Forgets the last run; for `whole`, also what the node was to do.
  virtual void reset(bool /*whole*/) noexcept {}
  /// Whether its failure goes into the log, if it is a task.
  [[nodiscard]] virtual bool reports_itself() const { return true; }

  /// Calls `step(*this)` in this thread: now, or once the steps that it is nested in have returned.
  /// Nodes that end at once, and so make others ready, thus need a bounded stack.
  void flatten(void (*step)(Node&)) noexcept;
  /// Starts and releases a ready node that has nothing to do.
  void pass_through() noexcept;

 private:
  static Waiter* closed() { return reinterpret_cast<Waiter*>(alignof(Waiter)); }  // NOLINT

  /// The one place where the state changes.
  void move([[maybe_unused]] State from, State to) {
    assert(state() == from);
    assert(static_cast<int>(to) == static_cast<int>(from) + 1 ||
           (from == State::done && to == State::blank));
    state_.store(to, std::memory_order_release);
  }
  void blank_out();
  void proceed(Handover handover) noexcept;
  bool pass_after() noexcept;
  void await_failure() const;
  void set_failure(const FailurePtr& cause, std::uint32_t flags) noexcept;
  void release(bool ending_job) noexcept;
  void complete(bool ending_job) noexcept;

  // Shared by the submitter, the predecessors and the worker.
  std::atomic<std::uint32_t> pending_{0};  ///< holds on the latch
  std::atomic<std::uint32_t> flags_{0};
  std::atomic<std::uint32_t> holds_{1};  ///< what keeps it from being released
  std::atomic<std::uint32_t> parts_{1};  ///< what keeps it from being done
  std::atomic<Waiter*> waiters_{nullptr};

 public:
  FloatMode float_mode = FloatMode::current();  ///< its submitter's

 private:
  std::atomic<State> state_{State::blank};
  bool linked_ = false;

 public:
  const Traits traits;
  std::uint8_t kind = 0;  ///< the pool's number for its class
  Successors successors;

  // The submitter's; guarded by the order's lock.
  alignas(cache_line) std::uint64_t id = 0;  ///< its place in the order; 0 if it has none
  std::uint64_t root = 0;                    ///< the id of its outermost ancestor
  /// The id of the last to follow it. Once it is `announcing`, of the last hand-back to wait for.
  std::uint64_t last_successor = 0;
  /// The id of the latest node that it follows, directly or not, and that may run on a device.
  std::uint64_t follows_device = 0;
  std::unique_ptr<Family> family;
  bool runs_anywhere = false;  ///< it was entered as one that may run on a device
  bool is_child = false;
  std::uint32_t slot = 0;  ///< its observer's own index

 private:
  DataAccess* accesses_ = nullptr;
  std::uint32_t access_count_ = 0;
  std::atomic<std::uint32_t> references_{1};  ///< its owner's, and one for each handle

 public:
  // Read by the worker.
  Context& context;
  Observer* observer = nullptr;

 private:
  std::unique_ptr<Links> links_;  ///< kept for the next use
  FailurePtr failure_;
};

/// A node that its holder owns, rather than a pool. It may outlive that, through handles.
struct DropReference {
  void operator()(Node* node) const {
    if (node->drop_reference()) {
      delete node;
    }
  }
};
template <class Kind = Node>
using NodePtr = std::unique_ptr<Kind, DropReference>;

/// A new handle to `node`.
inline Task handle_to(Node& node) {
  node.add_reference();
  return Task(&node);
}

}  // namespace ceria::detail
