#include "TaskManager/order/waits.hpp"

#include <pthread.h>

namespace ceria::detail {
namespace {

Span find_own_stack() {
  pthread_attr_t attributes;
  void* lowest = nullptr;
  std::size_t bytes = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &lowest, &bytes);
    pthread_attr_destroy(&attributes);
  }
  return Span::of(lowest, bytes);
}

}  // namespace

Sleeper::Sleeper(const Node* awaited) : target(awaited) {
  static thread_local const std::uintptr_t top = find_own_stack().end;
  // Only the part in use: without a limit, the main thread's stack reaches down to the heap.
  stack = {reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)), top};
}

bool Sleeper::holds(const OpenView& view, Views which) const {
  return which == Views::all ||
         stack.contains(Span::of(view.object.load(std::memory_order_relaxed), 1)) ||
         (which == Views::presumed && view.mover.load(std::memory_order_relaxed) == thread);
}

std::vector<Node*> Waits::held_by(const Context& manager, const Sleeper& sleeper,
                                  Views which) const {
  std::vector<Node*> nodes;
  for (const Frame* frame = sleeper.frames; frame != nullptr; frame = frame->outer) {
    if (frame->is_task() && &frame->context == &manager) {
      nodes.push_back(&frame->node());
    }
  }
  for (const OpenView* view : views) {
    if (sleeper.holds(*view, which) && view->node != sleeper.target) {
      nodes.push_back(view->node);
    }
  }
  return nodes;
}

Waits::Nodes Waits::held_up_by(std::span<Node* const> blockers, Views which) const {
  Nodes reached;
  std::vector<Node*> frontier(blockers.begin(), blockers.end());
  const auto reach_all = [&](const auto& nodes) {
    frontier.insert(frontier.end(), nodes.begin(), nodes.end());
  };
  while (!frontier.empty()) {
    Node& node = *frontier.back();
    frontier.pop_back();
    if (!reached.insert(&node).second) {
      continue;
    }
    node.successors.for_each(node.successors.size(),
                             [&](Node& next) { frontier.push_back(&next); });
    reach_all(node.holders());
    if (!node.has(Node::withdrawn)) {
      node.list_turn_seekers(frontier);
    }
    if (node.observer != nullptr) {
      frontier.push_back(&node.observer->owner());
    }
    // Whoever asked for a view that is open by now is about to wake.
    const bool open = node.traits.view && node.has(Node::started);
    for (auto [entry, end] = sleepers.equal_range(&node); entry != end && !open; ++entry) {
      reach_all(held_by(node.context, *entry->second, which));
    }
  }
  return reached;
}

}  // namespace ceria::detail
