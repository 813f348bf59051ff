#pragma once

#include "TaskManager/kernel/program.hpp"

#include <ceria/detail/argument.hpp>
#include <ceria/detail/call.hpp>

#include <optional>
#include <span>

namespace ceria::detail {

inline constexpr const char* no_worker_compiler =
    "this Ceria was built without its compiler, which needs LLVM and Clang";

/// A range, cut into work-groups. The last ones of a dimension may reach past its end.
struct Groups {
  Range range;
  Range group;

  [[nodiscard]] std::size_t count() const;
};

/// The context of a call of a `WorkerKernel`. The call has a slot for each argument, and its block
/// counts groups, with dimension 0 fastest.
struct WorkerLaunch {
  Groups groups;
  std::span<const Argument> arguments;
};

/// A kernel of a file, compiled for the workers.
struct WorkerKernel : DeviceKernel {
  /// The workers' limits, in the form of a device's.
  static const DeviceInfo& limits(Side language);

  /// `asked` has been checked against the limits.
  [[nodiscard]] Groups cut(const Range& range, const std::optional<Range>& asked,
                           std::size_t workers) const;

  Invoke invoke = nullptr;  ///< takes this object; null if the kernel was not compiled
  std::string why_not;
  bool sees_groups = false;    ///< its results may depend on the groups
  bool needs_local = false;    ///< it has an `extern __shared__` array
  std::size_t item_bytes = 0;  ///< that it keeps for each work-item of a group
};

}  // namespace ceria::detail
