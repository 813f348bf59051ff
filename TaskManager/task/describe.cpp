#include "TaskManager/task/describe.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/support/text.hpp"

#include <unordered_map>

namespace ceria::detail {
namespace {

std::string title(const Node& node) {
  return node.id != 0 ? text(node.label(), " #", node.id) : node.label();
}

std::string state(const Node& node) {
  if (node.has(Node::cancelled)) {
    return "is cancelled";
  }
  if (node.released()) {
    return "is queued or running on a device";
  }
  if (node.has(Node::started)) {
    return node.kind == Kind::view ? "is open" : "is running";
  }
  return "is ready, and waits for a processor, for memory or for its data to arrive";
}

}  // namespace

std::string describe_pending(Core& core) {
  constexpr std::size_t most_named = 8;
  const std::lock_guard lock(core.order.lock);
  core.order.pool.sweep();
  std::unordered_map<const Node*, std::vector<std::string>> causes;
  const auto add = [&](const Node& waiting, const Node& cause) {
    std::vector<std::string>& names = causes[&waiting];
    const std::string name = names.size() < most_named ? title(cause) : "and more";
    if (std::find(names.begin(), names.end(), name) == names.end()) {
      names.push_back(name);
    }
  };
  for (const Node* node : core.order.pool.live()) {
    if (!node->released()) {
      node->successors.for_each(node->successors.size(), [&](Node& next) { add(next, *node); });
    }
    for (const Node* holder : node->details.holders) {
      add(*holder, *node);
    }
    for (const Task& task : node->details.after) {
      if (!task.done() && task.node()->core == &core) {
        add(*node, *task.node());
      }
    }
  }
  std::string lines;
  for (const Node* node : core.order.pool.live()) {
    const auto found = causes.find(node);
    const bool held = found != causes.end() && !node->has(Node::cancelled);
    lines += text(title(*node), " ", held ? "waits for " + comma_list(found->second) : state(*node),
                  "\n");
  }
  return lines;
}

}  // namespace ceria::detail
