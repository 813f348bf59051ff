#include "TaskManager/api/core.hpp"

#include "TaskManager/base/garbage.hpp"
#include "TaskManager/data/orphans.hpp"
#include "TaskManager/data/view.hpp"

#include <ceria/detail/interpreter.hpp>

namespace ceria::detail {
namespace {

Data& data_of(Context& manager) { return core_of(manager).data; }

}  // namespace

Core::Core(Settings resolved, std::unique_ptr<Executor> workers)
    : Context(std::move(resolved), std::move(workers)), scheduler{data, allocator, data_of} {
  executor->fail_job = [](Job& job, const FailurePtr& failure) {
    if (job.is_node) {
      static_cast<Node&>(job).fail(failure);
    }
  };
}

void Core::add_accelerator(std::unique_ptr<Accelerator> accelerator) {
  const DeviceInfo& info = accelerator->info();
  costs.add_device(info.id + info.name + info.driver_version, accelerator->link);
  processors.add(std::move(accelerator));
}

Core::Use::Use(Core& core) : core_(core) {
  core.check_usable();
  ++core.uses_;
  if (core.refusing_ && Frame::of_task(&core) == nullptr) {
    --core.uses_;
    throw_stopped();
  }
}

void Core::drain(Wait wait) {
  // This thread's views would hold tasks up for ever; other threads get to finish with theirs.
  for (const Views own : {Views::certain, Views::presumed, Views::all}) {
    try {
      persist([&] {
        close_views(data, own);
        wait_and_hand_back(data, wait);
      });
      return;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::deadlock || own == Views::all) {
        throw;
      }
    }
  }
}

void Core::finish_tasks() {
  if (!ending.exchange(true)) {
    drain(Wait::before_the_end);
  }
}

void Core::shut_down(std::vector<std::exception_ptr>* unheard) {
  finish_tasks();
  refusing_ = !exiting;
  while (!exiting && !stopped) {
    while (uses_ != 0) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    drain(Wait::for_everything);
    persist([&] { close_views(data, Views::all); });
    const auto state = order.state.lock();
    state->pool.sweep();
    stopped = state->closed = state->pool.live().empty();
  }
  costs.save();
  if (stopped) {
    registry.close();
    allocator.close();
    for (const auto& accelerator : processors.accelerators) {
      accelerator->stop();
    }
    executor->stop();
    persist([&] { forget_orphans(data); });
    // Without the lock, since nodes end here. Nothing is entered any more.
    order.state.atomics().pool.clear(shared_from_this());
  }
  if (tracer) {
    tracer->write();
  }
  if (unheard != nullptr) {
    *unheard = failures.take_unheard();
  }
  failures.close();
  if (stopped) {
    collect_garbage();
  }
}

void Core::on_exit_begun() {
  if (processors.accelerators.empty() || stopped || fork_guard.forked() || exiting.exchange(true)) {
    return;
  }
  // Gives up on work that has stalled: `exit` must not hang.
  std::uint64_t progress = 0;
  for (std::int64_t since = now(); now() - since < tuning::stalled_wait;) {
    Order::Locked state = order.state.lock();
    state->pool.sweep();
    const bool idle =
        std::ranges::all_of(state->pool.live(), [](const Node* node) { return node->traits.view; });
    state.unlock();
    if (idle) {
      if (Frame::is_outsider()) {
        const Interruptible never(nullptr);
        wait_and_hand_back(data, Wait::before_the_end);
      }
      return;
    }
    try {
      Interruptible::poll();
    } catch (...) {
      return;  // an interpreter has abandoned the work
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (const std::uint64_t count = processors.progress();
        std::exchange(progress, count) != count) {
      since = now();
    }
  }
}

void Core::before_throw() {
  if (!exiting && !fork_guard.forked()) {
    await_own_orphans(data);
  }
}

void rethrow(Core& core, const FailurePtr& failure) {
  note_heard(core.order, failure);
  detail::before_throw();
  failure->report();
}

}  // namespace ceria::detail
