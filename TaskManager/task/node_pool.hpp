#pragma once

#include "TaskManager/task/node.hpp"

#include <cstddef>
#include <vector>

namespace ceria::detail {

/// The nodes of the order, oldest first, and those waiting to be used again. Workers never touch
/// it: submitters sweep finished nodes out now and then. Nodes are not freed before the pool is,
/// since histories point at them. The order's lock guards it.
class NodePool {
 public:
  NodePool(Core& core, std::size_t max_pending) : core_(core), max_pending_(max_pending) {}
  NodePool(const NodePool&) = delete;
  NodePool& operator=(const NodePool&) = delete;
  ~NodePool() { clear(); }

  /// A node for the caller to `recycle`, and then to `add` or `give_back`.
  Node& take();
  void give_back(Node& node) { free_.push_back(&node); }
  void add(Node& node) { live_.push_back(&node); }

  /// Whether `max_pending` nodes, and `extra` more, may be unfinished; and, after a sweep,
  /// whether they are.
  [[nodiscard]] bool crowded(std::size_t extra) const {
    return live_.size() >= max_pending_ + extra + deferred;
  }
  [[nodiscard]] bool full(std::size_t extra) const;
  /// A cheap guess at whether a good part of the nodes has finished.
  [[nodiscard]] bool draining() const;

  void sweep();
  /// Lets go of all nodes; those with handles live on.
  void clear();

  [[nodiscard]] const std::vector<Node*>& live() const { return live_; }

  /// Tasks that wait for a `Completion`; needs no lock. They hold no submitter back, since their
  /// event may depend on what it submits next.
  std::atomic<std::size_t> deferred{0};

 private:
  Core& core_;
  const std::size_t max_pending_;
  std::vector<Node*> live_;
  std::vector<Node*> free_;
  std::vector<Node*> handled_;  ///< finished, but with handles
  std::size_t recheck_at_ = 0;
  std::size_t sweep_at_ = 256;
};

}  // namespace ceria::detail
