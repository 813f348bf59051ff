#include "TaskManager/run/submitted.hpp"

#include "TaskManager/order/disposal.hpp"

namespace ceria::detail {

PlainTask::PlainTask(Data& data)
    : Node(data.context, {.task = true, .has_body = true, .checked = true, .joinable = true}),
      data_(data) {
  run = [](Job& job) noexcept { static_cast<PlainTask&>(job).run_here(); };
}

void PlainTask::abandon() noexcept {
  void* const closure = std::exchange(closure_, nullptr);
  if (closure != nullptr && (has(withdrawn) || !has(started)) && type_->destroy != nullptr) {
    type_->destroy(closure);
  }
}

void PlainTask::dispatch(Handover handover) {
  if (data_.directory.in_use() && !has(failing)) {
    const Directory::Outcome outcome =
        data_.directory.acquire(accesses(), nullptr, *this, Directory::Spoiled::stop);
    if (!outcome.usable) {
      return;
    }
    if (outcome.spoiled) {
      fail(outcome.spoiled);
    }
  }
  const bool child = handover == Handover::shared && parent() != nullptr;
  context.executor->post(*this, child ? Handover::child : handover);
}

void PlainTask::run_here() noexcept {
  // One miss for all of this node, and the first successor's hidden behind the task itself.
  prefetch_to_write(this, 2);
  prefetch_to_read(&observer, 2);
  const bool runs = start();
  successors.for_each(std::min<std::size_t>(successors.size(), 3),
                      [](const Node& next) { prefetch_to_read(&next.observer, 2); });
  {
    const TaskFrame frame(*this);
    if (runs) [[likely]] {
      const TracedCall traced(this);
      frame.call(type_->invoke, closure_, {});
      data_.processors.cpu_tasks.add();
    }
    // Within the task, so that a capture which waits for the task's own data is a child.
    if (type_->destroy != nullptr) {
      type_->destroy(closure_);
    }
  }
  drop_hold(Frame::is_outsider());
}

Work& SubmittedTask::take(const Preparation& preparation) {
  work = &own_;
  preparation.fill_in(own_, room_.take(preparation.bytes, preparation.alignment), context,
                      scheduler.data.processors);
  TaskNode::take(own_);
  return own_;
}

void SubmittedTask::abandon() noexcept {
  own_.drop_closure();
  own_.options.reset();
  own_.cut.reset();
  own_.kernel.reset();
}

void SubmittedTask::end_on_host(bool ran) noexcept {
  TaskNode::end_on_host(ran);
  if (own_.options) {
    own_.options->on_skip.reset();
  }
  own_.drop_closure();
}

void SubmittedTask::wind_up() noexcept {
  TaskNode::wind_up();
  if (has(withdrawn)) {
    return;
  }
  if ((own_.closure == nullptr || own_.closure_type->destroy == nullptr) &&
      own_.on_skip() == nullptr) {
    own_.closure = nullptr;  // its type may be unloaded before the node is used again
  } else {
    clean_up_after(scheduler.data.order, *this,
                   [](Node& task) { static_cast<SubmittedTask&>(task).end_on_host(true); });
  }
}

void SubmittedTask::reset(bool all) noexcept {
  TaskNode::reset(all);
  own_ = {};
}

}  // namespace ceria::detail
