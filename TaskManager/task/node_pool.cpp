#include "TaskManager/task/node_pool.hpp"

#include <algorithm>
#include <functional>

namespace ceria::detail {
namespace {

bool unused(const Node* node) { return node->references.load(std::memory_order_acquire) == 1; }

void drop_links(Node& node) {
  if (!node.plain) {
    node.details.after.clear();
    if (Node* parent = std::exchange(node.details.parent, nullptr)) {
      parent->drop_reference();
    }
  }
}

}  // namespace

Node& NodePool::take() {
  if (live_.size() >= sweep_at_) {
    sweep();
  }
  if (free_.empty()) {
    return *new Node(core_);
  }
  Node* node = free_.back();
  free_.pop_back();
  if (constexpr std::size_t ahead = 2; free_.size() >= ahead) {
    // A worker had the next ones last; they are fetched while this one is filled in.
    const Node* next = free_[free_.size() - ahead];
    prefetch_to_write(next, 4);
    prefetch_to_write(&next->id, 5);
  }
  return *node;
}

bool NodePool::full(std::size_t extra) const {
  // Going on with little room would mean a sweep for every few tasks.
  return live_.size() >= max_pending_ - max_pending_ / 8 + extra + deferred;
}

bool NodePool::draining() const {
  const std::size_t step = live_.size() / 32 + 1;
  std::size_t finished = 0;
  for (std::size_t index = 0; index < live_.size(); index += step) {
    finished += live_[index]->done() ? step : 0;
  }
  return finished > max_pending_ / 4 || live_.size() < max_pending_ / 2 + 1 + deferred;
}

void NodePool::sweep() {
  constexpr std::size_t ahead = 16;
  std::size_t kept = 0;
  for (std::size_t index = 0; index < live_.size(); ++index) {
    if (index + ahead < live_.size()) {
      __builtin_prefetch(&live_[index + ahead]->waiters);
      __builtin_prefetch(&live_[index + ahead]->id);
    }
    Node* node = live_[index];
    if (node->done()) {
      drop_links(*node);
      node->id = 0;
      (unused(node) ? free_ : handled_).push_back(node);
    } else {
      live_[kept++] = node;
    }
  }
  live_.resize(kept);
  if (handled_.size() >= recheck_at_) {
    const auto first = std::partition(handled_.begin(), handled_.end(), std::not_fn(unused));
    free_.insert(free_.end(), first, handled_.end());
    handled_.erase(first, handled_.end());
    recheck_at_ = handled_.size() > 64 ? 2 * handled_.size() : 0;
  }
  sweep_at_ = std::max<std::size_t>(256, 2 * kept);
}

void NodePool::clear() {
  for (Node* node : live_) {
    drop_links(*node);
  }
  for (std::vector<Node*>* nodes : {&live_, &handled_, &free_}) {
    for (Node* node : std::exchange(*nodes, {})) {
      node->drop_reference();
    }
  }
}

}  // namespace ceria::detail
