#include "TaskManager/order/waiting.hpp"

#include "TaskManager/base/managers.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/base/thread.hpp"
#include "TaskManager/order/scope.hpp"

#include <ceria/detail/interpreter.hpp>

namespace ceria::detail {
namespace {

void run_children(const Frame& frame, const Node& target, const Signal& signal) {
  const auto is_child = [](const Job& job, const void* parent) {
    return job.is_node && static_cast<const Node&>(job).parent() == parent;
  };
  // Any other child might need a view that lies below it on this stack.
  const auto is_target = [](const Job& job, const void* wanted) {
    return job.is_node && &static_cast<const Node&>(job) == wanted;
  };
  Executor& executor = *frame.context.executor;
  while (!signal.is_set() && Frame::innermost()->depth < tuning::inline_depth) {
    Job* child = OpenView::count == 0 ? executor.take_child(is_child, &frame.node())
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

[[noreturn]] void throw_deadlock(const char* call, const Node& target, const Node& blocker) {
  throw Error(ErrorCode::deadlock,
              text(call, " would never return: ", target.label(), " waits for ",
                   blocker.traits.view ? "a view that this thread holds; let the view go first"
                                       : text("the calling task, ", blocker.label())));
}

bool is_view(const Node* node) { return node->traits.view; }

/// Lists a thread among the sleepers, unless it would sleep for ever.
class Sleeping {
 public:
  Sleeping(Order& order, Node& target, const char* call) : order_(order), self_(&target) {
    const auto waits = order.waits.lock();
    const std::vector<Node*> presumed = waits->held_by(order.context, self_, Views::presumed);
    const std::vector<Node*> held = waits->held_by(order.context, self_, Views::certain);
    has_stray_views_ = presumed.size() != held.size();
    if (may_close_cycle(presumed) && waits->held_up_by(held).contains(&target)) {
      for (Node* blocker : held) {
        if (waits->held_up_by({&blocker, 1}).contains(&target)) {
          throw_deadlock(call, target, *blocker);
        }
      }
    }
    entry_ = waits->sleepers.emplace(&target, &self_);
  }
  Sleeping(const Sleeping&) = delete;
  Sleeping& operator=(const Sleeping&) = delete;
  ~Sleeping() { order_.waits.lock()->sleepers.erase(entry_); }

  /// Views that the thread opened or moved last, and that are not on its stack.
  [[nodiscard]] bool has_stray_views() const { return has_stray_views_; }

  /// Any task may have been given such a view. So it counts as the thread's once no task can run.
  void check_stray_views(const char* call) const {
    const auto waits = order_.waits.lock();
    const std::vector<Node*> held = waits->held_by(order_.context, self_, Views::presumed);
    const Waits::Nodes stuck = waits->held_up_by(held, Views::presumed);
    const auto can_run = [&](const Node* node) {
      return !node->done() && !is_view(node) && !stuck.contains(node);
    };
    if (const auto view = std::ranges::find_if(held, is_view);
        view != held.end() && stuck.contains(self_.target) &&
        std::ranges::none_of(order_.state.lock()->pool.live(), can_run)) {
      throw_deadlock(call, *self_.target, **view);
    }
  }

 private:
  /// A task may wait for its own child, however deep that goes, until a descendant waits for
  /// something else. That one then opens the family, and searches.
  [[nodiscard]] bool may_close_cycle(const std::vector<Node*>& held) const {
    const auto state = order_.state.lock();
    if (held.empty() || (self_.target->parent() == held[0] && !held[0]->has(Node::open_family) &&
                         std::ranges::none_of(held, is_view))) {
      return false;
    }
    for (const Node* blocker : held) {
      mark_open_family(blocker->parent());
    }
    ++state->searches;
    return true;
  }

  Order& order_;
  const Sleeper self_;
  decltype(Waits::sleepers)::iterator entry_;
  bool has_stray_views_ = false;
};

/// `Signal::sleep`, in slices if the thread can be interrupted.
bool sleep_polling(Signal& signal, std::int64_t nanoseconds) {
  const std::int64_t end = nanoseconds < 0 ? INT64_MAX : now() + nanoseconds;
  if (!Interruptible::poll()) {
    return signal.sleep(nanoseconds);
  }
  while (!signal.sleep(tuning::between_polls) && now() < end) {
    Interruptible::poll();
  }
  return signal.is_set();
}

/// Sleeps without a limit, unless that would be for ever.
void sleep_checked(Order& order, Node& target, Signal& signal, const char* call) {
  const Sleeping sleeping = persist([&] { return Sleeping(order, target, call); });
  // The code that was to finish a `Completion` may be what an exception or `exit` has skipped.
  const bool cut_short = std::uncaught_exceptions() > 0 || process_exiting();
  while (
      !sleep_polling(signal, cut_short || sleeping.has_stray_views() ? tuning::stalled_wait : -1)) {
    if (cut_short) {
      order.deferrals.give_up(target, order.waits);
    }
    if (sleeping.has_stray_views()) {
      sleeping.check_stray_views(call);
    }
  }
}

}  // namespace

void check_may_wait(const Context& manager, const char* call) {
  manager.check_process();
  if (Frame::recording(manager) != nullptr) {
    throw Error(
        ErrorCode::deadlock,
        text(call, " cannot wait inside record(), which runs nothing; wait after replay()"));
  }
  if (device_thread_of == &manager) {
    throw Error(ErrorCode::deadlock,
                text(call, " cannot wait inside a native call, which may only enqueue work"));
  }
}

void await_signal(Order& order, Node& target, Signal& signal, const char* call) {
  Interruptible::poll();
  const Frame* task = Frame::of_task(nullptr);
  // A child would take an exception on this stack for its own.
  if (task != nullptr && &task->context == &order.context && std::uncaught_exceptions() == 0) {
    run_children(*task, target, signal);
  }
  // A worker has other work to give way to.
  if (task != nullptr ? signal.spin(tuning::spin_before_sleep / 4)
                      : spin_as_guest(*order.context.executor, signal)) {
    return;
  }
  // Outside a task too: a worker's thread may be helping with a oneTBB algorithm.
  const Blocking blocking(*(task != nullptr ? task->context : order.context).executor);
  std::optional<ShortSlices> prompt;  // or it would wake behind a worker that is still busy
  if (task == nullptr) {
    prompt.emplace();
  }
  if (!sleep_polling(signal, tuning::suspect_deadlock)) {
    sleep_checked(order, target, signal, call);
  }
}

void await_done(Order& order, Node& node, const char* call) {
  if (node.done()) {
    return;
  }
  Signal signal;
  Waiter waiter{[](Waiter& self) { static_cast<Signal*>(self.context)->set(); }, nullptr, &signal};
  if (node.add_waiter(waiter)) {
    try {
      await_signal(order, node, signal, call);
    } catch (...) {
      if (!node.remove_waiter(waiter)) {
        signal.sleep();
      }
      throw;
    }
  }
}

void await_each(Order& order, std::span<const Task> tasks, const char* call) {
  for (const Task& task : tasks) {
    if (task.node() != nullptr) {
      await_done(order, *task.node(), call);
    }
  }
}

}  // namespace ceria::detail
