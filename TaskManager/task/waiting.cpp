#include "TaskManager/task/waiting.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/support/clock.hpp"
#include "TaskManager/support/text.hpp"
#include "TaskManager/support/thread.hpp"
#include "TaskManager/task/deadlock.hpp"
#include "TaskManager/task/lifecycle.hpp"

namespace ceria::detail {
namespace {

void run_children(const Frame& frame, const Node& target, const Signal& signal) {
  const auto is_child = [](const Job& job, const void* parent) {
    return job.is_node && static_cast<const Node&>(job).details.parent == parent;
  };
  // Any other child might need a view that lies below it on this stack.
  const auto is_target = [](const Job& job, const void* wanted) {
    return job.is_node && &static_cast<const Node&>(job) == wanted;
  };
  Executor& executor = *frame.core->executor;
  while (!signal.is_set() && Frame::innermost()->depth < tuning::inline_depth) {
    Job* child = Frame::views == 0 ? executor.take_child(is_child, frame.node)
                                   : executor.take_child(is_target, &target);
    if (child == nullptr) {
      return;
    }
    child->run(*child);
  }
}

/// For a thread that is no worker: waking would slow each short loop. But among workers on every
/// core, one turn of spinning would lose it a whole time slice.
bool spin_as_guest(Executor& executor, const Signal& signal) {
  executor.note_wait();
  const std::int64_t end = now() + 5 * tuning::spin_before_sleep;
  while (!executor.crowded() && now() < end) {
    executor.core_map.note_guest();
    if (signal.spin(0)) {
      return true;
    }
  }
  executor.core_map.forget_guest();
  return signal.is_set();
}

/// Sleeps without a limit, unless that would be for ever.
void sleep_checked(Node& target, Signal& signal, const char* call) {
  Core& core = *target.core;
  const Order::Sleeper sleeper{&target, Frame::innermost(), std::this_thread::get_id()};
  {
    const std::lock_guard lock(core.order.lock);
    const std::vector<Node*> held = held_by(core, sleeper);
    Node* const wanted = &target;
    for (Node* blocker : held) {
      mark_open_family(blocker->details.parent);
      if (holds_up(core.order, {&blocker, 1}, {&wanted, 1})) {
        throw Error(ErrorCode::deadlock,
                    text(call, " would never return: ", target.label(), " waits for ",
                         blocker->kind == Kind::view
                             ? "a view that this thread holds; let the view go first"
                             : text("the calling task, ", blocker->label())));
      }
    }
    core.order.sleepers.push_back(&sleeper);
  }
  signal.sleep();
  const std::lock_guard lock(core.order.lock);
  std::erase(core.order.sleepers, &sleeper);
}

}  // namespace

std::size_t Frame::thread_number() {
  static constinit std::atomic<std::size_t> last{0};
  static constinit thread_local std::size_t number = 0;
  if (number == 0) {
    number = ++last;
  }
  return number;
}

void check_may_wait(const Core& core, const char* call) {
  core.check_process();
  if (Frame::find(Frame::Activity::recording, &core) != nullptr) {
    throw Error(
        ErrorCode::deadlock,
        text(call, " cannot wait inside record(), which runs nothing; wait after replay()"));
  }
  if (Frame::find(Frame::Activity::device, &core) != nullptr) {
    throw Error(ErrorCode::deadlock,
                text(call, " cannot wait inside a native call, which may only enqueue work"));
  }
}

void await_signal(Node& target, Signal& signal, const char* call) {
  const Frame* task = Frame::find(Frame::Activity::task, nullptr);
  if (task != nullptr && task->core == target.core) {
    run_children(*task, target, signal);
  }
  // A worker has other work to give way to.
  if (task != nullptr ? signal.spin(tuning::spin_before_sleep / 4)
                      : spin_as_guest(*target.core->executor, signal)) {
    return;
  }
  // Outside a task too: a worker's thread may be helping with a oneTBB algorithm.
  const Blocking blocking(*(task != nullptr ? task->core : target.core)->executor);
  std::optional<ShortSlices> prompt;  // or it would wake behind a worker that is still busy
  if (task == nullptr) {
    prompt.emplace();
  }
  if (!signal.sleep(tuning::suspect_deadlock)) {
    sleep_checked(target, signal, call);
  }
}

void await_done(Node& node, const char* call) {
  // Another thread may destroy the manager once the node is done.
  const std::shared_ptr<Core> core = node.done() ? nullptr : node.core->weak_from_this().lock();
  if (!core) {
    return;
  }
  Signal signal;
  Waiter waiter{[](Waiter& self) { static_cast<Signal*>(self.context)->set(); }, nullptr, &signal};
  if (add_waiter(node, waiter)) {
    try {
      await_signal(node, signal, call);
    } catch (...) {
      if (!remove_waiter(node, waiter)) {
        signal.sleep();
      }
      throw;
    }
  }
}

}  // namespace ceria::detail
