#include "TaskManager/api/core.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/data/orphans.hpp"
#include "TaskManager/data/wrapping.hpp"
#include "TaskManager/order/describe.hpp"
#include "TaskManager/order/waiting.hpp"

#include <ceria/detail/interpreter.hpp>
#include <ceria/task_manager.hpp>

namespace ceria {

using detail::Frame;
using detail::public_call;

namespace {

/// A forked child has none of the threads, and a task that calls exit() cannot wait for itself.
bool can_finish(const detail::Core& core) {
  return !core.fork_guard.forked() && Frame::of_task(&core) == nullptr;
}

}  // namespace

void detail::finish_tasks(Core& core) noexcept {
  if (can_finish(core)) {
    core.finish_tasks();
  }
}

void detail::await_tasks(Core& core) {
  check_may_wait(core, "TaskManager::wait");
  if (const Node* task = Frame::running(&core)) {
    throw Error(ErrorCode::deadlock,
                text("TaskManager::wait would wait for the calling task, ", task->label(),
                     "; wait for its children's handles instead"));
  }
  wait_and_hand_back(core.data, Wait::usual);
  await_announcement(core.data, nullptr, "TaskManager::wait");
}

std::vector<std::exception_ptr> detail::shut_down(Core& core) {
  core.check_process();
  if (!can_finish(core)) {
    throw Error(ErrorCode::deadlock, "a task cannot close its own TaskManager");
  }
  std::vector<std::exception_ptr> unheard;
  if (!core.stopped) {
    core.shut_down(&unheard);
  }
  return unheard;
}

TaskManager::TaskManager(std::shared_ptr<detail::Core> core) : core_(std::move(core)) {
  detail::persist([&] { detail::add_resident(core_); });
  if (!core_->processors.accelerators.empty()) {
    detail::renew_exit_guard();
  }
}

TaskManager::~TaskManager() {
  if (!core_->stopped && can_finish(*core_)) {
    core_->shut_down();
  }
  if (!core_->stopped) {
    core_->keep_until_exit = core_;
  }
}

Kernel TaskManager::register_task(const std::filesystem::path& file, std::string_view entry,
                                  const KernelOptions& options) {
  return public_call([&] {
    return core_->registry.create({file, std::nullopt, std::string(entry), options});
  });
}

Kernel TaskManager::register_source(std::string_view text, std::string_view entry,
                                    const KernelOptions& options) {
  return public_call([&] {
    return core_->registry.create({{}, std::string(text), std::string(entry), options});
  });
}

Kernel TaskManager::register_task(std::string_view name,
                                  detail::HostImplementation implementation) {
  return public_call([&] { return core_->registry.create(name, std::move(implementation)); });
}

std::vector<Kernel> TaskManager::register_tasks(const std::vector<KernelFile>& files) {
  return public_call([&] { return core_->registry.create(files); });
}

Kernel TaskManager::find_task(std::string_view name) const {
  return public_call([&] { return core_->registry.find(name); });
}

detail::Memory TaskManager::wrap_bytes(const void* data, std::size_t bytes) {
  return {public_call([&] { return detail::lend(core_->data, detail::Span::of(data, bytes)); }),
          const_cast<void*>(data)};
}

detail::Memory TaskManager::allocate_bytes(std::size_t count, std::size_t size,
                                           std::size_t alignment, Usage usage) {
  return public_call([&] {
    core_->check_usable();
    if (count > PTRDIFF_MAX / size) {
      throw Error(ErrorCode::out_of_memory, detail::text("the host cannot allocate ", count,
                                                         " elements of ", size, " bytes"));
    }
    return core_->allocator.allocate(count * size, alignment, usage);
  });
}

Task TaskManager::overwrite(const detail::Argument& buffer, const detail::Argument& source) {
  const std::array arguments{buffer, source};
  const Range range = buffer.count;
  return detail::submit(*core_, {.range = &range, .arguments = arguments});
}

Graph TaskManager::record_call(void (*call)(void*), void* function) {
  return public_call([&] {
    detail::Recorder recorder(*core_);
    call(function);
    return recorder.finish();
  });
}

void TaskManager::wait() {
  const detail::FailurePtr failure = public_call([&] {
    detail::await_tasks(*core_);
    return core_->failures.take_first();
  });
  if (failure) {
    rethrow(*core_, failure);
  }
}

const std::vector<DeviceInfo>& TaskManager::devices() const { return core_->processors.devices; }

std::size_t TaskManager::cpu_workers() const { return core_->executor->workers(); }

std::size_t TaskManager::device_memory(const DeviceInfo& device) const {
  core_->check_usable();
  detail::Accelerator& accelerator = core_->processors.find(device.id);
  public_call([&] { accelerator.open(); });
  return accelerator.capacity();
}

Stats TaskManager::stats() const {
  return public_call([&] { return core_->processors.stats(); });
}

std::string TaskManager::describe_pending() const {
  core_->check_process();
  return public_call([&] { return detail::describe_pending(core_->order); });
}

}  // namespace ceria
