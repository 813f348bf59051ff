#include "TaskManager/api/core.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/data/orphans.hpp"
#include "TaskManager/order/waiting.hpp"

#include <ceria/task.hpp>

namespace ceria {
namespace {

using detail::Frame;
using detail::Node;

void refuse_recorded(const Node& node, const char* call) {
  if (node.traits.recorded) {
    throw Error(ErrorCode::deadlock,
                detail::text(call, " was called on ", node.label(),
                             ", which is recorded and never runs itself; use replay()'s handle"));
  }
}

/// Throws if `node` is the calling task or one of its ancestors.
void refuse_ancestor(const Node& node) {
  const Node* const caller = Frame::running(&node.context);
  if (caller == nullptr || caller->root != node.root || !node.has(Node::started)) {
    return;
  }
  const auto state = core_of(node.context).order.state.lock();
  for (const Node* line = caller; line != nullptr && (line->id == 0 || line->id >= node.id);
       line = line->parent()) {
    if (line == &node) {
      throw Error(ErrorCode::deadlock,
                  detail::text("Task::wait would never return: ", caller->label(), " waits for ",
                               line == caller ? "itself" : "its ancestor " + node.label()));
    }
  }
}

}  // namespace

bool Task::done() const {
  if (node_ == nullptr || node_->has(Node::announced)) {
    return true;
  }
  const auto poll = [this] { return poll_announcement(core_of(node_->context).data, *node_); };
  if (!node_->ended() || !detail::public_call(poll)) {
    return false;
  }
  node_->set(Node::announced);
  return true;
}

void Task::wait() const {
  if (node_ == nullptr) {
    return;
  }
  detail::public_call([&node = *node_] {
    refuse_recorded(node, "Task::wait");
    detail::Core& core = core_of(node.context);
    if (!node.ended() || Frame::recording(core) != nullptr || Frame::of_task(&core) != nullptr) {
      check_may_wait(core, "Task::wait");
      refuse_ancestor(node);
    }
    if (!node.ended()) {
      await_done(core.order, node, "Task::wait");
    }
    if (detail::device_thread_of != &node.context) {
      await_announcement(core.data, &node, "Task::wait");
      node.set(Node::announced);
    }
  });
  if (node_->has(Node::failed)) {
    rethrow(core_of(node_->context), node_->failure());
  }
}

bool Task::cancel() const {
  if (node_ == nullptr || node_->done()) {
    return node_ != nullptr && node_->has(Node::cancelled);
  }
  return detail::public_call([&node = *node_] {
    refuse_recorded(node, "Task::cancel");
    node.context.check_process();
    // With the lock, the node keeps its name and its links.
    const auto state = core_of(node.context).order.state.lock();
    state->loans.note_cancelled(node.root);
    return node.done() ? node.has(Node::cancelled) : node.cancel();
  });
}

}  // namespace ceria
