#pragma once

#include "TaskManager/device/verdicts.hpp"

/// What a kernel's facts mean for a task.
namespace ceria::detail {

/// Gives each bare buffer the least mode that suits all of the kernel's implementations.
void resolve_bare_buffers(Work& work);

/// For a task whose candidates are chosen. Throws if it is sure to leave its buffers on one of
/// them, and else sets its checks, and spares it the old contents of what it overwrites. `unread`
/// is as in `Occasion`.
void examine(Work& work, std::span<const Argument> unread);

/// Throws in the same way, for the values that a replay has read.
void examine_replayed(const Work& work, const ParamValues& params);

}  // namespace ceria::detail
