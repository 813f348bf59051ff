#include "TaskManager/core.hpp"
#include "TaskManager/data/hand_back.hpp"
#include "TaskManager/graph/recording.hpp"
#include "TaskManager/schedule/candidates.hpp"
#include "TaskManager/support/text.hpp"
#include "TaskManager/task/describe.hpp"
#include "TaskManager/task/waiting.hpp"

#include <ceria/task_manager.hpp>

namespace ceria {

using detail::Frame;

TaskManager::TaskManager(std::shared_ptr<detail::Core> core) : core_(std::move(core)) {}

TaskManager::~TaskManager() {
  // A forked child has none of the threads, and a task that calls exit() cannot wait for itself.
  if (!core_->fork_guard.forked() && Frame::running(core_.get()) == nullptr) {
    core_->shut_down();
  }
  if (!core_->stopped()) {
    core_->keep_until_exit = core_;
  }
}

Kernel TaskManager::register_task(const std::filesystem::path& file, std::string_view entry,
                                  const KernelOptions& options) {
  return core_->registry.create({file, std::nullopt, std::string(entry), options});
}

Kernel TaskManager::register_source(std::string_view text, std::string_view entry,
                                    const KernelOptions& options) {
  return core_->registry.create({{}, std::string(text), std::string(entry), options});
}

Kernel TaskManager::register_task(std::string_view name,
                                  detail::HostImplementation implementation) {
  return core_->registry.create(name, std::move(implementation));
}

std::vector<Kernel> TaskManager::register_tasks(const std::vector<KernelFile>& files) {
  return core_->registry.create(files);
}

Kernel TaskManager::find_task(std::string_view name) const { return core_->registry.find(name); }

detail::Memory TaskManager::wrap_bytes(const void* data) {
  return {core_->wrapped.handle(), const_cast<void*>(data)};
}

detail::Memory TaskManager::allocate_bytes(std::size_t count, std::size_t size,
                                           std::size_t alignment, Usage usage) {
  core_->check_usable();
  if (count > PTRDIFF_MAX / size) {
    throw Error(ErrorCode::out_of_memory,
                detail::text("the host cannot allocate ", count, " elements of ", size, " bytes"));
  }
  return core_->allocator.allocate(count * size, alignment, usage);
}

Task TaskManager::fill_bytes(const detail::Argument& buffer, const detail::Argument& value) {
  const std::array arguments{buffer, value};
  const Range range = buffer.count;
  return detail::submit(*core_, {.range = &range, .arguments = arguments});
}

Graph TaskManager::record_call(void (*call)(void*), void* function) {
  core_->check_usable();
  if (Frame::find(Frame::Activity::recording, core_.get()) != nullptr) {
    throw Error(ErrorCode::invalid_state, "record() cannot be called inside record()");
  }
  auto recording = detail::Recording::make(*core_);
  {
    const Frame frame(Frame::Activity::recording, *core_, nullptr, recording.get());
    call(function);
  }
  recording->finish();
  return Graph(std::move(recording));
}

void TaskManager::wait() {
  detail::check_may_wait(*core_, "TaskManager::wait");
  if (const detail::Node* task = Frame::running(core_.get())) {
    throw Error(ErrorCode::deadlock,
                detail::text("TaskManager::wait would wait for the calling task, ", task->label(),
                             "; wait for its children's handles instead"));
  }
  detail::wait_and_hand_back(*core_, false);
  core_->failures.report_first();
}

const std::vector<DeviceInfo>& TaskManager::devices() const { return core_->devices; }

std::size_t TaskManager::cpu_workers() const { return core_->executor->workers(); }

std::size_t TaskManager::device_memory(const DeviceInfo& device) const {
  core_->check_usable();
  detail::Accelerator& accelerator = detail::find_accelerator(*core_, device.id);
  accelerator.open();
  return accelerator.capacity();
}

Stats TaskManager::stats() const { return core_->stats(); }

std::string TaskManager::describe_pending() const {
  core_->check_process();
  return detail::describe_pending(*core_);
}

}  // namespace ceria
