#pragma once

#include "TaskManager/order/draft.hpp"

#include <optional>
#include <vector>

namespace ceria::detail {

/// Holds the order's lock while nodes take their places, and sets them going when it ends.
///
/// A task is admitted whole or not at all. If an exception comes before `commit`, its node is
/// *withdrawn*: it keeps the edges that it has got, so as to pass the order on, and does nothing.
class Admission final : public JoinMaker<Node> {
 public:
  /// The bytes of one access that one history orders.
  struct Part {
    Span span;
    std::size_t access;
    Node* ancestor;  ///< whose place the node takes; null for the manager's own history
    bool writable;   ///< by that ancestor
    bool reduced = false;
  };
  using Parts = SmallVector<Part, 8>;
  static bool is_held(const Part& part) { return part.ancestor != nullptr; }

  /// Inside a task, nodes become its children, unless `nested` is false.
  explicit Admission(Order& order, bool nested = true);
  Admission(const Admission&) = delete;
  Admission& operator=(const Admission&) = delete;
  ~Admission();

  Order::State* operator->() const { return &*state_; }
  Order::State& operator*() const { return *state_; }
  /// Calls `step` without the lock. Other nodes may be entered meanwhile.
  template <class Step>
  void unlocked(Step step) {
    state_.unlocked(step);
    catch_up();
    check_open();
  }

  /// A blank node of Ceria's own, for the caller to enter.
  template <class Kind, class... Made>
  Kind& make(Made&... parts) {
    made_.push_back(nullptr);
    Kind& node = state_->pool.take<Kind>(parts...);
    node.recycle();
    return static_cast<Kind&>(*(made_.back() = &node));
  }

  /// Makes a node the child of the calling task, if there is one, and returns its parts. A child
  /// can be refused, and one that is `checked` may have the lock let go for a while.
  Parts adopt(Node& node) { return parent_ != nullptr ? adopt_child(node) : Parts(); }
  /// The part of `adopt` that must be done again if the lock was let go since.
  void check_cycles(const Node& child, const Parts& parts);
  /// Gives a node its place. With `as_reader` it is ordered as if it wrote nothing.
  void enter(Node& node, Place place, const Parts& parts, bool as_reader = false);
  void enter(Node& node, Place place) { enter(node, place, adopt(node)); }
  void enter(Draft& draft, Place place, const Parts& parts) {
    check_open();
    entered_.reserve(entered_.size() + 1);  // a draft with a handle must get its entry
    uncommitted_ = draft.node_;
    draft.node_->add_first_handle();
    draft.entered_ = true;
    enter(*draft.node_, place, parts);
  }
  Task commit(Draft& draft) noexcept {
    uncommitted_ = nullptr;
    return Task(std::exchange(draft.node_, nullptr));
  }
  History::User join(const std::vector<History::User>& members, const Node* follower) override;

  /// The parts of some bytes, or of all that a node declares.
  [[nodiscard]] Parts divide(Span span) const;
  [[nodiscard]] Parts divide(const Node& node) const;
  History& history_of(const Part& part);
  /// The unfinished writers of `span`, and for a `write` its readers; for `all` those in any case.
  /// A device task lets its successors start before it is done, so whoever promises to wait for
  /// it waits for these too.
  std::vector<Task> users_of(Span span, bool write, bool all = false);

 private:
  struct Entered {
    Node* node;
    std::uint32_t predecessors;
  };

  /// On getting the lock: waits while the order is barred, and lists an unlisted replay's data.
  void catch_up() noexcept;
  void check_open() const {
    if (state_->closed) [[unlikely]] {
      Context::throw_stopped();
    }
  }
  /// Gives a node its id, and returns the index of its entry.
  std::size_t number(Node& node);
  void link(Node& earlier, std::size_t entry);
  void note_lent(Span span);

  // In nesting.cpp.
  void divide(Span span, std::size_t access, Node* ancestor, Parts& parts) const;
  History::User join_earlier_users(Node& task);
  Parts adopt_child(Node& child);
  std::vector<Node*> followed_by(const Node& child, const Parts& parts);
  // In relations.cpp.
  void trace(trace::Tracer& tracer, const Node& node, const Parts& parts, bool as_reader);

  Order& order_;
  Node* const parent_;
  std::optional<Guarded<Waits>::Locked> searching_;  ///< keeps others from closing a cycle
  Order::Locked state_;
  SmallVector<Entered, 4> entered_;
  SmallVector<Node*, 4> made_;
  Node* entering_ = nullptr;
  Node* uncommitted_ = nullptr;
};

/// A failure is about to be thrown. If that is to a task of this manager, it is that task's to deal
/// with.
void note_heard(Order& order, const FailurePtr& failure) noexcept;

}  // namespace ceria::detail
