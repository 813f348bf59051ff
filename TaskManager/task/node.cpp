#include "TaskManager/task/node.hpp"

#include "TaskManager/data/history.hpp"
#include "TaskManager/kernel/implementations.hpp"
#include "TaskManager/schedule/host_loop.hpp"
#include "TaskManager/schedule/partials.hpp"
#include "TaskManager/support/text.hpp"

namespace ceria::detail {

Node::Node(Core& owner) : core(&owner) { is_node = true; }

Node::~Node() { drop_function(); }

void Node::drop_function() {
  if (destroy != nullptr) {
    std::exchange(destroy, nullptr)(function);
  }
}

void Node::rearm() {
  const std::uint32_t before = flags.load(std::memory_order_relaxed);
  if ((before & has_children) != 0) {
    scope.reset();
  }
  if (!plain || (before & failing) != 0) {
    details.failure.reset();
    details.device = nullptr;
    details.unfused = false;
    details.refused.clear();
    details.cost = nullptr;
    details.timed = false;
    details.sequence = 0;
    elapsed.store(0, std::memory_order_relaxed);
    wanted_home.store(0, std::memory_order_relaxed);
  }
  flags.store(0, std::memory_order_relaxed);
  holds.store(1, std::memory_order_relaxed);
  parts.store(1, std::memory_order_relaxed);
  waiters.store(nullptr, std::memory_order_relaxed);
  successors.reset();
}

void Node::recycle() {
  rearm();
  if (!plain) {
    std::vector<Task> after = std::move(details.after);  // keeps its room
    after.clear();
    details = {};
    details.after = std::move(after);
  }
  kind = Kind::task;
  plain = true;
  priority = 0;
  lane = any_lane;
  invoke = nullptr;
  arguments.clear();
}

void Node::imitate(const Node& model) {
  kind = model.kind;
  plain = model.plain;
  priority = model.priority;
  lane = model.lane;
  invoke = model.invoke;
  function = model.function;
  arguments = model.arguments;
  details.work = model.details.work;
  details.name = model.details.name;
  details.reductions = model.details.reductions;
  details.action = model.details.action;
}

std::string Node::label() const {
  if (!details.name.empty()) {
    return details.name;
  }
  if (details.work.implementations != nullptr) {
    return details.work.implementations->name;
  }
  constexpr std::array names{"task",      "fill",   "view",  "transfer", "tail",
                             "hand-over", "replay", "graph", "join"};
  return names.at(static_cast<std::size_t>(kind));
}

}  // namespace ceria::detail
