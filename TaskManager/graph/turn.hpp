#pragma once

#include "TaskManager/node/node.hpp"

#include <list>
#include <optional>

namespace ceria::detail {

/// Replays of one graph share its callables, so they run one at a time, in the order in which they
/// become ready.
class Turn {
 public:
  /// One node's place in the lists. Only that node's thread uses it.
  struct Ticket {
    std::optional<std::list<Node*>::iterator> place;
    bool queued = false;
  };

  /// From here until `leave`, a search for a deadlock knows that the node needs the turn.
  void seek(Node& node, Ticket& ticket) {
    const Guard guard(lock_);
    if (!ticket.place) {
      ticket.place = spare_.empty() ? spare_.emplace(spare_.end()) : spare_.begin();
      **ticket.place = &node;
      unready_.splice(unready_.end(), spare_, *ticket.place);
    }
  }

  /// Whether a node that seeks the turn has it. If not, it is held until it has.
  bool take(Ticket& ticket) noexcept {
    const Guard guard(lock_);
    if (!std::exchange(ticket.queued, true)) {
      queue_.splice(queue_.end(), unready_, *ticket.place);
    }
    if (queue_.begin() != *ticket.place) {
      (**ticket.place)->hold();
    }
    return queue_.begin() == *ticket.place;
  }

  /// For a node that has the turn, or has not asked for it.
  void leave(Ticket& ticket) noexcept {
    const Ticket old = std::exchange(ticket, {});
    Node* next = nullptr;
    if (old.place) {
      const Guard guard(lock_);
      spare_.splice(spare_.end(), old.queued ? queue_ : unready_, *old.place);
      next = old.queued && !queue_.empty() ? queue_.front() : nullptr;
    }
    if (next != nullptr) {
      next->let_go();
    }
  }

  [[nodiscard]] Node* holder() const {
    const Guard guard(lock_);
    return queue_.empty() ? nullptr : queue_.front();
  }

  void list_seekers(const Node& holder, std::vector<Node*>& nodes) const {
    const Guard guard(lock_);
    if (!queue_.empty() && queue_.front() == &holder) {
      nodes.insert(nodes.end(), queue_.begin(), queue_.end());
      // One that is not entered yet may still be refused, and its node used for another.
      std::ranges::copy_if(unready_, std::back_inserter(nodes),
                           [](const Node* node) { return node->state() != Node::State::blank; });
    }
  }

 private:
  mutable SpinLock lock_;
  std::list<Node*> unready_ CERIA_GUARDED_BY(lock_);
  std::list<Node*> queue_ CERIA_GUARDED_BY(lock_);  ///< the holder first
  std::list<Node*> spare_ CERIA_GUARDED_BY(lock_);
};

}  // namespace ceria::detail
