#include "TaskManager/core.hpp"
#include "TaskManager/support/text.hpp"
#include "TaskManager/task/lifecycle.hpp"

#include <ceria/completion.hpp>

namespace ceria {

Completion defer() {
  const detail::Frame* frame = detail::Frame::innermost();
  if (frame == nullptr || frame->activity != detail::Frame::Activity::task) {
    throw Error(ErrorCode::invalid_state, "defer() may only be called by a running CPU task");
  }
  detail::Node& node = *frame->node;
  if (node.details.work.split || node.details.work.reduces) {
    throw Error(ErrorCode::invalid_argument,
                detail::text(node.label(), " cannot defer(): it uses split() or reduce()"));
  }
  frame->has_children = true;
  if (node.plain && node.observer != nullptr) {
    node.root = node.observer->owner().root;
  }
  ++node.holds;
  ++node.core->order.pool.deferred;
  return Completion(&node);
}

Completion::~Completion() {
  if (node_ != nullptr) {
    finish(std::make_exception_ptr(
        Error(ErrorCode::cancelled,
              detail::text(node_->label(), " lost its Completion before finish() was called"))));
  }
}

void Completion::finish(const std::exception_ptr& failure) {
  if (detail::Node* node = std::exchange(node_, nullptr)) {
    // The manager may be destroyed as soon as the node is done.
    const auto core = node->core->shared_from_this();
    if (failure) {
      fail(*node, std::make_shared<detail::Failure>(failure));
    }
    --core->order.pool.deferred;
    drop_hold(*node);
  }
}

}  // namespace ceria
