#include "TaskManager/core.hpp"
#include "TaskManager/support/text.hpp"
#include "TaskManager/task/lifecycle.hpp"
#include "TaskManager/task/waiting.hpp"

#include <ceria/task.hpp>

namespace ceria {
namespace {

using detail::Frame;
using detail::Node;

void refuse_recorded(const Node& node, const char* call) {
  if (node.recorded) {
    throw Error(ErrorCode::deadlock,
                detail::text(call, " was called on ", node.label(),
                             ", which is recorded and never runs itself; use replay()'s handle"));
  }
}

/// Throws if `node` is the calling task or one of its ancestors.
void refuse_ancestor(const Node& node) {
  const Node* line = Frame::running(node.core);
  if (line == nullptr || (line->observer == nullptr && line->root != node.root)) {
    return;
  }
  const Node* caller = line;
  const std::lock_guard lock(caller->core->order.lock);
  for (; line != nullptr && (line->id == 0 || line->id >= node.id); line = line->details.parent) {
    if (line == &node) {
      throw Error(ErrorCode::deadlock,
                  detail::text("Task::wait would never return: ", caller->label(), " waits for ",
                               line == caller ? "itself" : "its ancestor " + node.label()));
    }
  }
}

}  // namespace

Task::Task(const Task& other) noexcept : node_(other.node_) {
  if (node_ != nullptr) {
    node_->add_reference();
  }
}

Task::~Task() {
  if (node_ != nullptr) {
    node_->drop_reference();
  }
}

bool Task::done() const { return node_ == nullptr || node_->done() || node_->has(Node::cancelled); }

void Task::wait() const {
  if (node_ == nullptr) {
    return;
  }
  refuse_recorded(*node_, "Task::wait");
  // A finished task's manager may be gone, unless this thread is in the middle of it.
  const bool inside = Frame::find(Frame::Activity::recording, node_->core) != nullptr ||
                      Frame::running(node_->core) != nullptr;
  if (inside || !done()) {
    detail::check_may_wait(*node_->core, "Task::wait");
    refuse_ancestor(*node_);
  }
  if (!done()) {
    detail::await_done(*node_, "Task::wait");
  }
  if (node_->has(Node::failed)) {
    node_->details.failure->report();
  }
}

bool Task::cancel() const {
  if (node_ == nullptr || node_->done()) {
    return node_ != nullptr && node_->has(Node::cancelled);
  }
  refuse_recorded(*node_, "Task::cancel");
  node_->core->check_process();
  if (node_->kind != detail::Kind::tail) {
    return detail::cancel(*node_);
  }
  Task origin;
  {
    const std::lock_guard lock(node_->core->order.lock);
    origin = node_->done() ? Task() : node_->details.after.front();
  }
  if (!origin.cancel()) {
    return node_->has(Node::cancelled);
  }
  detail::fail(*node_, origin.node()->details.failure);
  node_->flags.fetch_or(Node::cancelled, std::memory_order_release);
  return true;
}

}  // namespace ceria
