#pragma once

#include <ceria/detail/public_call.hpp>
#include <ceria/detail/submit.hpp>
#include <ceria/device_info.hpp>
#include <ceria/task_options.hpp>

#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace ceria {

/// A task's options, from `TaskManager::create_task`. Nothing runs until `spawn` or `iterate`.
/// A builder may submit many times, unless its callable can only be moved.
template <class Body>
class TaskBuilder {
 public:
  TaskBuilder& on(Target target) {
    options_.target = target;
    options_.device.clear();
    return *this;
  }

  /// Runs the task on this one of `TaskManager::devices()`.
  TaskBuilder& on(const DeviceInfo& device) {
    options_.target = Target::device;
    detail::public_call([&] { options_.device = device.id; });
    return *this;
  }

  /// Starts only after `task`, and is skipped if that fails.
  TaskBuilder& wait_for(Task task) {
    detail::public_call([&] { options_.wait_for.push_back(std::move(task)); });
    return *this;
  }
  TaskBuilder& wait_for(std::span<const Task> tasks) {
    detail::public_call(
        [&] { options_.wait_for.insert(options_.wait_for.end(), tasks.begin(), tasks.end()); });
    return *this;
  }

  /// Among ready tasks, those with a higher priority start first. The default is 0.
  TaskBuilder& priority(int value) {
    options_.priority = value;
    return *this;
  }

  /// The name in errors, traces and `describe_pending`.
  TaskBuilder& name(std::string text) {
    options_.name = std::move(text);
    return *this;
  }

  /// The work-group or block size. The default is the kernel's `reqd_work_group_size`.
  TaskBuilder& group_size(Range size) {
    options_.group_size = size;
    return *this;
  }

  /// Calls `handler(cause)` in the task's place, whenever that is skipped or cancelled: to tell
  /// someone outside who waits for it. The task still fails with `cause`. For the CPU only.
  TaskBuilder& on_skip(detail::SkipHandler handler) {
    detail::public_call([&] {
      options_.on_skip = std::make_shared<const detail::SkipHandler>(std::move(handler));
    });
    return *this;
  }

  template <class... Arguments>
  Task spawn(Arguments&&... arguments) {
    return detail::submit_body<false>(*core_, &options_, {}, next_body(),
                                      std::forward<Arguments>(arguments)...);
  }

  template <class... Arguments>
  Task iterate(Range range, Arguments&&... arguments) {
    return detail::submit_body<true>(*core_, &options_, {&range}, next_body(),
                                     std::forward<Arguments>(arguments)...);
  }

  template <class T, class... Arguments>
  Task iterate(const UpTo<T>& range, Arguments&&... arguments) {
    const detail::Argument count = detail::erase_late(range.count, detail::Late::count);
    return detail::submit_body<true>(*core_, &options_, {&range.capacity, &count}, next_body(),
                                     std::forward<Arguments>(arguments)...);
  }

 private:
  friend class TaskManager;
  TaskBuilder(detail::Core& core, Body body) : core_(&core), body_(std::move(body)) {}

  decltype(auto) next_body() {
    if constexpr (std::is_copy_constructible_v<Body>) {
      return std::as_const(body_);
    } else {
      return std::move(body_);
    }
  }

  detail::Core* core_;
  Body body_;
  detail::TaskOptions options_;
};

}  // namespace ceria
