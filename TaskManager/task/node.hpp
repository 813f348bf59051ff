#pragma once

#include "TaskManager/data/span.hpp"
#include "TaskManager/executor.hpp"
#include "TaskManager/support/scratch.hpp"
#include "TaskManager/support/small_vector.hpp"
#include "TaskManager/support/spin_lock.hpp"
#include "TaskManager/task/failure.hpp"
#include "TaskManager/task/successors.hpp"

#include <ceria/detail/call.hpp>
#include <ceria/task.hpp>
#include <ceria/task_options.hpp>

#include <atomic>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace ceria::detail {

class Accelerator;
class Core;
class History;
class HostLoop;
class KernelCost;
class Partials;
class SplitRun;
struct Batch;
struct Implementations;

/// Someone who wants to hear that a node is done.
struct Waiter {
  void (*notify)(Waiter& self) = nullptr;
  Waiter* next = nullptr;
  void* context = nullptr;
};

/// Follows a node that is not in the order: a piece of a loop, or a task of a graph.
class Observer {
 public:
  /// The node that this one is part of.
  virtual Node& owner() = 0;
  virtual void on_released(Node& node, bool ending_job) = 0;
  /// The node may be used again, or destroyed, before this returns.
  virtual void on_done(Node& node, bool ending_job) = 0;

 protected:
  ~Observer() = default;
};

enum class Kind : std::uint8_t {
  task,    ///< a closure or a kernel
  fill,    ///< `TaskManager::fill`
  view,    ///< open from when it is ready until its `View` is gone
  action,  ///< brings its data home, spoiled or not, and calls `Node::action`
  tail,    ///< an action that ends `origin`, and stands for it in handles
  touch,   ///< makes the program's own device memory current
  replay,  ///< stands for the tasks of a graph, which it runs
  batch,   ///< a run of a graph's launches on one device
  join,    ///< does nothing, so that one edge can stand for many
};

/// Indices of a range's last dimension.
struct Window {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

/// What a node is to do, beyond calling a function on the CPU. Pieces and a graph's runs copy it.
struct Work {
  const Implementations* implementations = nullptr;  ///< of a kernel
  Range range;
  std::optional<Range> group;
  std::size_t granule = 1;  ///< what the size of a piece is a multiple of
  Side side = Side::cpu;    ///< of a closure
  bool takes_block = false;
  bool split = false;
  bool reduces = false;
  bool combinable = false;      ///< a device may keep the reductions' copies, and run the tail
  bool late_arguments = false;  ///< a closure needs slots
  bool io = false;
  bool on_cpu = true;                     ///< the CPU may run it
  SmallVector<std::uint32_t, 4> devices;  ///< those that may run it
  std::shared_ptr<const SkipHandler> on_skip;
};

/// Something that nodes have one at a time, in the order in which they become ready. The order's
/// lock guards it.
struct Turn {
  Node* holder = nullptr;
  std::list<Node*> queue;
};

/// The rest of a node, which the simplest tasks never touch.
struct NodeDetails {
  Work work;
  std::string name;
  std::vector<Task> after;  ///< must be done, and not have failed
  Turn* turn = nullptr;     ///< needed to run; null once it is passed on
  bool has_turn = false;
  std::size_t after_seen = 0;
  Waiter parked;  ///< its place among the waiters of one of `after`
  void (*action)(Node& node) = nullptr;
  std::shared_ptr<void> payload;  ///< what an internal node works on; dropped when it is done

  // Nesting; guarded by the order's lock.
  Node* parent = nullptr;         ///< holds a reference
  SmallVector<Node*, 2> holders;  ///< ancestors whose place it takes, and which it holds
  std::thread::id opener{};       ///< of a view

  Node* origin = nullptr;      ///< the whole task of a piece or a tail
  const Node* tail = nullptr;  ///< of a submitted task; good until that is released
  bool keeps_copies = false;   ///< the device has left its reductions in the tail's buffers
  Window window;               ///< of a piece
  const Batch* batch = nullptr;
  bool unfused = false;        ///< the members of a batch run as nodes of their own
  std::size_t repeat = 1;      ///< runs of a batch; rounds expected of a graph's task
  std::size_t reductions = 0;  ///< of a tail: its first arguments
  std::size_t slot = 0;        ///< its observer's own index

  std::uint64_t trace_number = 0;  ///< of a graph's task, in its present round
  std::uint64_t traced_run = 0;    ///< the latest run of a graph that it owns

  // Placement.
  Accelerator* device = nullptr;
  SmallVector<std::uint32_t, 2> refused;  ///< devices that gave it back
  SplitRun* split_run = nullptr;
  KernelCost* cost = nullptr;  ///< set if the scheduler must hear of the end
  std::int64_t expected = 0;   ///< what it added to a backlog
  std::int64_t due = 0;        ///< when it should be done, if that is to be checked
  bool timed = false;
  bool trial = false;     ///< placed to learn its cost there
  std::size_t queue = 0;  ///< with `sequence`, its place on the device once it is issued
  std::uint64_t sequence = 0;
  FailurePtr failure;  ///< readable once the `failed` flag is set
};

/// A task, or anything else that takes a place in the order.
///
/// A node is *ready* when its predecessors are released. It is *released* when later work may
/// follow it: on the CPU when it has run, on a device as soon as it is enqueued. It is *done* when
/// it has finished. The members are grouped by the threads that touch them.
struct alignas(cache_line) Node : Job {
  enum Flag : std::uint32_t {
    started = 1,
    failing = 2,  ///< someone is about to set `failed`
    failed = 4,
    cancelled = 8,
    has_children = 16,
    open_family = 1024,  ///< a descendant may wait for a node that is not one
  };

  explicit Node(Core& owner);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  /// Makes a node that is done, or was never used, blank again.
  void recycle();
  /// Lets a node that is done run again as it is.
  void rearm();
  /// Makes a blank node do what `model` does, with the model's function and values.
  void imitate(const Node& model);
  void drop_function();

  [[nodiscard]] bool has(Flag flag) const {
    return (flags.load(std::memory_order_acquire) & flag) != 0;
  }
  [[nodiscard]] bool released() const { return successors.closed(); }
  [[nodiscard]] bool done() const { return waiters.load(std::memory_order_acquire) == closed(); }
  [[nodiscard]] bool may_use_device() const { return !plain && !details.work.devices.empty(); }
  [[nodiscard]] bool is_piece() const {
    return kind == Kind::task && !plain && details.origin != nullptr;
  }
  /// The node that a piece is part of, or else this one.
  Node& whole() { return is_piece() ? *details.origin : *this; }
  /// What messages call it.
  [[nodiscard]] std::string label() const;

  /// Marks the end of the list of waiters.
  static Waiter* closed() { return reinterpret_cast<Waiter*>(alignof(Waiter)); }  // NOLINT

  void add_reference() { references.fetch_add(1, std::memory_order_relaxed); }
  void drop_reference() {
    if (references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      delete this;
    }
  }

  // Shared by the submitter, the predecessors and the worker.
  std::atomic<std::uint32_t> pending{0};  ///< predecessors, or later transfers, that it waits for
  std::atomic<std::uint32_t> flags{0};
  std::atomic<std::uint32_t> holds{1};  ///< what keeps it from being released
  std::atomic<std::uint32_t> parts{1};  ///< what keeps it from being done
  Kind kind = Kind::task;
  bool plain = true;  ///< a CPU closure that needs nothing of `details`
  std::atomic<Waiter*> waiters{nullptr};
  Core* const core;
  Successors successors;

  // Read by the worker.
  Invoke invoke = nullptr;
  void* function = nullptr;
  void (*destroy)(void* function) = nullptr;
  Observer* observer = nullptr;
  Scratch<160> storage;  ///< the closure, and copies of values

  // The submitter's; guarded by the order's lock.
  alignas(cache_line) std::uint64_t id = 0;  ///< its place in the order; 0 if it has none
  std::uint64_t root = 0;                    ///< the id of its outermost ancestor
  std::uint64_t last_successor = 0;
  std::atomic<std::uint32_t> references{1};  ///< its owner's, and one for each handle
  bool recorded = false;                     ///< part of a graph; it never runs itself
  SmallVector<Argument, 4> arguments;

  NodeDetails details;
  std::unique_ptr<History> scope;  ///< of its children, on the bytes it declared
  std::unique_ptr<HostLoop> loop;
  std::unique_ptr<Partials> partials;
  std::atomic<std::int64_t> elapsed{0};       ///< measured, if `details.timed`
  std::atomic<std::uint64_t> wanted_home{0};  ///< a bit for each argument that the host waits for
};

/// A node that its holder owns, rather than a pool.
struct DropReference {
  void operator()(Node* node) const { node->drop_reference(); }
};
using NodePtr = std::unique_ptr<Node, DropReference>;

/// A new handle to `node`.
inline Task handle_to(Node& node) {
  node.add_reference();
  return Task(&node);
}

}  // namespace ceria::detail
