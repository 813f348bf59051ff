#include "TaskManager/task/deadlock.hpp"

#include "TaskManager/core.hpp"

#include <unordered_map>
#include <unordered_set>

namespace ceria::detail {

std::vector<Node*> held_by(const Core& core, const Order::Sleeper& sleeper) {
  std::vector<Node*> nodes;
  for (const Frame* frame = sleeper.frames; frame != nullptr; frame = frame->outer) {
    if (frame->activity == Frame::Activity::task && frame->core == &core) {
      nodes.push_back(frame->node);
    }
  }
  for (Node* view : core.order.views) {
    if (view->details.opener == sleeper.thread && view != sleeper.target) {
      nodes.push_back(view);
    }
  }
  return nodes;
}

void mark_open_family(Node* task) {
  for (; task != nullptr && !task->has(Node::open_family); task = task->details.parent) {
    task->flags.fetch_or(Node::open_family, std::memory_order_acq_rel);
  }
}

bool holds_up(const Order& order, std::span<Node* const> blockers, std::span<Node* const> targets) {
  if (targets.empty()) {
    return false;
  }
  std::unordered_multimap<const Node*, const Order::Sleeper*> sleepers;
  for (const Order::Sleeper* sleeper : order.sleepers) {
    sleepers.emplace(sleeper->target, sleeper);
  }
  std::unordered_set<const Node*> reached;
  std::vector<Node*> frontier;
  const auto reach = [&](Node& node) {
    if (reached.insert(&node).second) {
      frontier.push_back(&node);
    }
  };
  const auto reach_all = [&](const auto& nodes) {
    std::for_each(nodes.begin(), nodes.end(), [&](Node* node) { reach(*node); });
  };
  reach_all(blockers);
  while (!frontier.empty()) {
    Node& node = *frontier.back();
    frontier.pop_back();
    node.successors.for_each(node.successors.size(), reach);
    reach_all(node.details.holders);
    if (node.observer != nullptr) {
      reach(node.observer->owner());
    }
    if (node.details.has_turn) {
      for (Node* other : order.pool.live()) {
        if (other->details.turn == node.details.turn) {
          reach(*other);
        }
      }
    }
    // Whoever asked for a view that is open by now is about to wake.
    const bool open = node.kind == Kind::view && node.has(Node::started);
    for (auto [entry, end] = sleepers.equal_range(&node); entry != end && !open; ++entry) {
      reach_all(held_by(*node.core, *entry->second));
    }
  }
  return std::any_of(targets.begin(), targets.end(),
                     [&](const Node* target) { return reached.contains(target); });
}

}  // namespace ceria::detail
