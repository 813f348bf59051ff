#include "TaskManager/node/node_pool.hpp"

#include "TaskManager/base/garbage.hpp"

#include <algorithm>
#include <cassert>
#include <functional>

namespace ceria::detail {

void drop_link(Node* other) noexcept {
  if (other != nullptr && other->drop_reference()) {
    destroy_later(std::unique_ptr<Node>(other));
  }
}

namespace {

void drop_links(Node& node) noexcept {
  if (Links* links = node.links()) {
    for (std::vector<Task>* tasks : {&links->after, &links->earlier_users}) {
      for (Task& task : *tasks) {
        drop_link(task.take_node());
      }
      tasks->clear();
    }
    drop_link(links->unended.take_node());
    drop_link(std::exchange(links->parent, nullptr));
  }
}

/// What a node with handles has in place of a family, once its pool is gone.
struct Survivor : Family {
  explicit Survivor(std::shared_ptr<Context> context) : kept(std::move(context)) {}
  std::shared_ptr<Context> kept;
};

}  // namespace

std::uint8_t NodePool::number_kind() {
  static constinit std::atomic<std::uint8_t> kinds{0};
  assert(kinds < most_kinds);
  return kinds++;
}

void NodePool::reserve(std::uint8_t kind) {
  const auto make_room = [](std::vector<Node*>& list, std::size_t count) {
    if (list.capacity() <= count) {
      list.reserve(2 * count + 16);
    }
  };
  make_room(live_, count_);
  make_room(handled_, count_);
  make_room(free_[kind], counts_[kind]);
}

Node* NodePool::take_free(std::uint8_t kind) {
  if (live_.size() >= sweep_at_) {
    sweep();
  }
  std::vector<Node*>& free = free_[kind];
  if (free.empty()) {
    return nullptr;
  }
  Node* node = free.back();
  free.pop_back();
  if (constexpr std::size_t ahead = 2; free.size() >= ahead) {
    // A worker had the next ones last; they are fetched while this one is filled in.
    prefetch_to_write(free[free.size() - ahead], 8);
  }
  return node;
}

void NodePool::sweep() noexcept {
  constexpr std::size_t ahead = 16;
  std::size_t kept = 0;
  for (std::size_t index = 0; index < live_.size(); ++index) {
    if (index + ahead < live_.size()) {
      __builtin_prefetch(live_[index + ahead]);
      __builtin_prefetch(&live_[index + ahead]->id);
    }
    Node* node = live_[index];
    if (node->done()) {
      drop_links(*node);
      node->id = 0;
      (node->has_handles() ? handled_ : free_[node->kind]).push_back(node);
    } else {
      live_[kept++] = node;
    }
  }
  live_.resize(kept);
  if (handled_.size() >= recheck_at_) {
    const auto unused =
        std::partition(handled_.begin(), handled_.end(), std::mem_fn(&Node::has_handles));
    std::for_each(unused, handled_.end(), [&](Node* node) { give_back(*node); });
    handled_.erase(unused, handled_.end());
    recheck_at_ = handled_.size() > 64 ? 2 * handled_.size() : 0;
  }
  sweep_at_ = std::max<std::size_t>(256, 2 * kept);
}

void NodePool::clear(const std::shared_ptr<Context>& kept_by_handles) {
  for (Node* node : live_) {
    drop_links(*node);
  }
  const auto let_go = [&](std::vector<Node*>& nodes) {
    for (Node* node : std::exchange(nodes, {})) {
      if (node->has_handles()) {
        node->abandon();
        node->family = persist([&] { return std::make_unique<Survivor>(kept_by_handles); });
      }
      DropReference()(node);
    }
  };
  let_go(live_);
  let_go(handled_);
  std::ranges::for_each(free_, let_go);
  counts_ = {};
  count_ = 0;
}

}  // namespace ceria::detail
