#include "TaskManager/core.hpp"

#include "TaskManager/data/hand_back.hpp"
#include "TaskManager/data/view.hpp"
#include "TaskManager/trace/tracer.hpp"

namespace ceria::detail {

Core::Core(Settings resolved, std::unique_ptr<Executor> workers)
    : settings(std::move(resolved)),
      executor(std::move(workers)),
      tracer(settings.trace.empty()
                 ? nullptr
                 : std::make_unique<trace::Tracer>(settings.trace, executor->workers(),
                                                   tuning::trace_bytes)),
      order(*this, settings.max_pending) {}

Core::~Core() = default;

void Core::add_accelerator(std::unique_ptr<Accelerator> accelerator) {
  devices.push_back(accelerator->info());
  accelerators.push_back(std::move(accelerator));
}

void Core::shut_down() {
  if (exiting) {
    close_views(*this, false);
    wait_and_hand_back(*this, false);
    costs.save();
    if (tracer) {
      tracer->write();
    }
    return;
  }
  // This thread's views would hold tasks up for ever; other threads get to finish with theirs.
  close_views(*this, false);
  bool idle = false;
  while (!idle) {
    wait_and_hand_back(*this, true);
    close_views(*this, true);
    const std::lock_guard lock(order.lock);
    order.pool.sweep();
    idle = order.pool.live().empty();
    order.closed = idle;
  }
  stopped_ = true;
  costs.save();
  registry.close();
  allocator.close();
  for (const auto& accelerator : accelerators) {
    accelerator->stop();
  }
  executor->stop();
  order.pool.clear();
  if (tracer) {
    tracer->write();
  }
}

std::uint64_t Core::progress() const {
  std::uint64_t count = cpu_tasks.total();
  for (const auto& accelerator : accelerators) {
    count += accelerator->stats().device_tasks;
  }
  return count;
}

Stats Core::stats() const {
  Stats total;
  total.cpu_tasks = cpu_tasks.total();
  for (const auto& accelerator : accelerators) {
    const DeviceStats& device = total.devices.emplace_back(accelerator->stats());
    for (const auto counter :
         {&Counters::device_tasks, &Counters::bytes_uploaded, &Counters::bytes_downloaded,
          &Counters::evictions, &Counters::programs_compiled, &Counters::programs_loaded,
          &Counters::device_memory, &Counters::stage_memory}) {
      total.*counter += device.*counter;
    }
  }
  return total;
}

void Core::throw_forked() {
  throw Error(ErrorCode::invalid_state,
              "this TaskManager was made before fork(), and its threads are in the parent process; "
              "fork first, and make the manager in the child");
}

void Core::throw_stopped() {
  throw Error(ErrorCode::invalid_state, "the TaskManager that this handle came from is gone");
}

}  // namespace ceria::detail
