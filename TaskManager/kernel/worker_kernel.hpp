#pragma once

#include "TaskManager/facts/setting.hpp"
#include "TaskManager/kernel/compiled_kernel.hpp"

#include <ceria/detail/argument.hpp>
#include <ceria/detail/call.hpp>

#include <atomic>
#include <optional>
#include <span>

namespace ceria::detail {

class ProgramCache;

/// A range, cut into work-groups. The last ones of a dimension may reach past its end.
struct Groups {
  Range range;
  Range group;

  /// Those that start before an index of the last dimension.
  [[nodiscard]] std::size_t before(std::size_t index) const;
};

/// The context of a call of a `WorkerKernel`. The call has a slot for each argument, and its block
/// counts groups, with dimension 0 fastest.
struct WorkerLaunch {
  Groups groups;
  std::span<const Argument> arguments;
  const Setting* setting = nullptr;                  ///< for the checks, if there are any
  std::atomic<std::uint32_t>* fault_flag = nullptr;  ///< which all calls of the launch share
  std::uint64_t exact_sums = 0;  ///< a bit for each parameter whose slot has the words of such
};

/// A kernel of a file, compiled for the workers.
struct WorkerKernel : CompiledKernel {
  /// The workers' limits, in the form of a device's.
  static const DeviceInfo& limits(Side language);

  /// `asked` has been checked against the limits. Unless `step` is 0, a group starts at each of its
  /// multiples in the last dimension.
  [[nodiscard]] Groups cut(const Range& range, const std::optional<Range>& asked,
                           std::size_t workers, std::size_t step) const;

  Invoke invoke = nullptr;     ///< takes this object
  std::size_t item_bytes = 0;  ///< that it keeps for each work-item of a group
};

/// What Ceria's compiler makes of a file for the workers. Throws the reason if it makes nothing.
/// `programs` is null where there is no such compiler.
std::shared_ptr<const Program> build_for_workers(ProgramCache* programs,
                                                 const BuildRequest& request);

}  // namespace ceria::detail
