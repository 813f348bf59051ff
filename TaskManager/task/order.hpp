#pragma once

#include "TaskManager/data/history.hpp"
#include "TaskManager/support/spin_lock.hpp"
#include "TaskManager/task/frame.hpp"
#include "TaskManager/task/node_pool.hpp"

#include <mutex>
#include <thread>
#include <vector>

namespace ceria::detail {

class Draft;

/// The order of submission: the one lock that submitters share, and what it guards.
/// A worker needs it only when its task submits or waits.
struct Order {
  /// A thread that has waited for long enough to be looked at for a deadlock.
  struct Sleeper {
    const Node* target;
    const Frame* frames;
    std::thread::id thread;
  };

  Order(Core& core, std::size_t max_pending) : pool(core, max_pending) {}

  [[nodiscard]] bool has_view(std::thread::id thread) const {
    return std::any_of(views.begin(), views.end(),
                       [&](const Node* view) { return view->details.opener == thread; });
  }

  alignas(2 * cache_line) SpinLock lock;  ///< guards all below
  NodePool pool;
  History history;
  std::uint64_t last_id = 0;
  std::uint64_t searches = 0;  ///< for a cycle through a new child
  std::size_t overdraft = 0;   ///< nodes allowed past `max_pending`, after a stall
  bool closed = false;         ///< the manager is gone
  std::vector<Node*> views;    ///< not yet closed
  std::vector<const Sleeper*> sleepers;
  /// A replay that found nothing pending, and its data, which the history has yet to hear of.
  /// If it ends before anything else is submitted, its many buffers cost nothing.
  History::User unlisted;
  std::shared_ptr<const std::vector<Argument>> unlisted_data;
  std::vector<Span> lent;  ///< wrapped memory that devices may have got since the last wait
  std::size_t merge_lent_at = 1024;
  std::vector<Storage*> foreign;  ///< of `wrap_cuda`, with handles left
};

/// Holds the order's lock while nodes take their places, and sets them going when it ends.
class Admission {
 public:
  /// The bytes of one argument that one history orders.
  struct Part {
    Span span;
    std::size_t argument;
    Node* ancestor;  ///< whose place the node takes; null for the manager's own history
    bool writable;   ///< by that ancestor
  };
  using Parts = SmallVector<Part, 8>;
  static bool is_held(const Part& part) { return part.ancestor != nullptr; }

  /// Inside a task, nodes become its children, unless `nested` is false.
  explicit Admission(Core& core, bool nested = true);
  Admission(const Admission&) = delete;
  Admission& operator=(const Admission&) = delete;
  ~Admission();

  /// A blank internal node, which the caller must enter.
  Node& make(Kind kind);

  /// Gives a node its place. With `as_reader` it is ordered as if it wrote nothing. Only a child
  /// can be refused, and nothing has changed then.
  void enter(Node& node, History::Place place, bool as_reader = false);
  Task enter(Draft& draft);

  /// Enters a node that follows the members' release, for `follower` and later nodes to follow.
  /// Without a follower it replaces them in a history, so it is done only when they are.
  History::User enter_join(const std::vector<History::User>& members, const Node* follower);

  /// Appends the parts of `span`.
  void divide(Span span, std::size_t argument, Parts& parts) const {
    divide(span, argument, parent_, parts);
  }
  History& history_of(const Part& part);

  Order& order;

 private:
  struct Entered {
    Node* node;
    std::uint32_t predecessors;
  };

  void divide(Span span, std::size_t argument, Node* ancestor, Parts& parts) const;
  void adopt(Node& child, Parts& parts);
  void check_child(const Node& child, const Parts& parts);
  void note_lent(Span span);

  Core& core_;
  Node* parent_;
  SmallVector<Entered, 4> entered_;
  SmallVector<Node*, 2> unheld_;  ///< ancestors held for a child that was refused
};

/// Sorts spans, and joins those that overlap or touch.
void merge_spans(std::vector<Span>& spans);

}  // namespace ceria::detail
