#include "TaskManager/order/describe.hpp"

#include "TaskManager/base/text.hpp"

#include <unordered_map>

namespace ceria::detail {
namespace {

std::string title(const Node& node) {
  const std::string label = node.has(Node::withdrawn) ? "a refused task" : node.label();
  return node.id != 0 ? text(label, " #", node.id) : label;
}

std::string state(const Node& node) {
  if (node.has(Node::cancelled)) {
    return "is cancelled";
  }
  if (node.released()) {
    return "is queued or running on a device";
  }
  if (node.has(Node::started)) {
    return node.traits.view ? "is open" : "is running";
  }
  return "is ready, and waits for a processor, for memory or for its data to arrive";
}

}  // namespace

std::string describe_pending(Order& order) {
  constexpr std::size_t most_named = 8;
  const auto locked = order.state.lock();
  locked->pool.sweep();
  std::unordered_map<const Node*, std::vector<std::string>> causes;
  const auto add = [&](const Node& waiting, const Node& cause) {
    std::vector<std::string>& names = causes[&waiting];
    const std::string name = names.size() < most_named ? title(cause) : "and more";
    if (std::find(names.begin(), names.end(), name) == names.end()) {
      names.push_back(name);
    }
  };
  for (const Node* node : locked->pool.live()) {
    if (!node->released()) {
      node->successors.for_each(node->successors.size(), [&](Node& next) { add(next, *node); });
    }
    for (const Node* holder : node->holders()) {
      add(*holder, *node);
    }
    for (const Task& task : node->after()) {
      if (!task.node()->ended() && &task.node()->context == &order.context) {
        add(*node, *task.node());
      }
    }
  }
  std::string lines;
  for (const Node* node : locked->pool.live()) {
    const auto found = causes.find(node);
    const bool held = found != causes.end() && !node->has(Node::cancelled);
    lines += text(title(*node), " ", held ? "waits for " + comma_list(found->second) : state(*node),
                  "\n");
  }
  return lines;
}

}  // namespace ceria::detail
