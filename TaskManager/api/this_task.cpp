// The calls through which a running task lets something else end it.

#include "TaskManager/api/core.hpp"
#include "TaskManager/base/text.hpp"

#include <ceria/completion.hpp>
#include <ceria/this_task.hpp>

namespace ceria {
namespace {

using detail::Node;

/// The calling task, which others may hold from now on.
Node& outlast_call(const char* call) {
  const detail::Frame* frame = detail::Frame::innermost();
  if (frame == nullptr || !frame->is_task()) {
    throw Error(ErrorCode::invalid_state,
                detail::text(call, " may only be called by a running CPU task"));
  }
  frame->node().set(Node::outlasts, Node::has_children);
  return frame->node();
}

/// `failure_of(const Node&)` gives the task's failure, or null.
template <class FailureOf>
void end_deferral(detail::Deferral* given, FailureOf failure_of) noexcept {
  // It keeps the manager's parts alive, which may be destroyed as soon as the task is done.
  const std::unique_ptr<detail::Deferral> deferral(given);
  if (!deferral || deferral->manager->fork_guard.forked()) {
    return;
  }
  if (Node* task = core_of(*deferral->manager).order.deferrals.remove(*deferral)) {
    if (const detail::FailurePtr failure = detail::persist([&] { return failure_of(*task); })) {
      task->fail(failure);
    }
    task->drop_hold();
  }
}

}  // namespace

Completion defer() {
  return detail::public_call([] {
    Node& node = outlast_call("defer()");
    if (const detail::DeviceJob* task = node.job();
        task != nullptr && (task->work->split || task->work->reduces)) {
      throw Error(ErrorCode::invalid_argument,
                  detail::text(node.label(), " cannot defer(): it uses split() or reduce()"));
    }
    auto deferral = std::make_unique<detail::Deferral>(
        detail::Deferral{node.context.shared_from_this(), detail::now(), &node});
    core_of(node.context).order.deferrals.add(*deferral);
    return Completion(deferral.release());
  });
}

Completion::~Completion() {
  end_deferral(deferral_, [](const Node& task) {
    return detail::make_failure(
        ErrorCode::cancelled,
        detail::text(task.label(), " lost its Completion before finish() was called"));
  });
}

void Completion::finish(const std::exception_ptr& failure) {
  end_deferral(std::exchange(deferral_, nullptr), [&](const Node& /*task*/) {
    return failure ? detail::make_failure(failure) : nullptr;
  });
}

bool Completion::claim() {
  return deferral_ != nullptr && core_of(*deferral_->manager).order.deferrals.claim(*deferral_);
}

RunningTask this_task() { return RunningTask(handle_to(outlast_call("this_task()"))); }

InTask::InTask(const RunningTask& task) : task_(task.task_) {
  Node* node = task_.node();
  if (node != nullptr && node->has(Node::outlasts)) {
    frame_ = detail::public_call([&] { return std::make_unique<detail::TaskFrame>(*node); });
  }
  if (!frame_ || !node->try_hold()) {
    throw Error(ErrorCode::invalid_state,
                "InTask names a task that has ended; let the task join its threads first");
  }
}

InTask::~InTask() {
  frame_.reset();
  // The manager may be destroyed as soon as the task is done.
  const auto manager = task_.node()->context.shared_from_this();
  task_.node()->drop_hold();
}

}  // namespace ceria
