#pragma once

#include <ceria/range.hpp>
#include <ceria/task.hpp>

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ceria {

/// Where a task may run.
enum class Target {
  any,     ///< wherever it is expected to finish first
  cpu,     ///< its CPU implementation, on the compute workers
  device,  ///< on a device
  io,      ///< its CPU implementation, on a thread that may block
};

namespace detail {

using SkipHandler = std::function<void(const std::exception_ptr& cause)>;

/// What a `TaskBuilder` collects.
struct TaskOptions {
  Target target = Target::any;
  std::string device{};  ///< a `DeviceInfo::id`, or empty for any
  int priority = 0;
  std::string name{};
  std::optional<Range> group_size{};
  std::vector<Task> wait_for{};
  std::shared_ptr<const SkipHandler> on_skip{};
};

}  // namespace detail
}  // namespace ceria
