#pragma once

#include "TaskManager/base/settings.hpp"
#include "TaskManager/device/processors.hpp"

namespace ceria::detail {

/// Whether a task may run on a device that `Target::any` would leave to the workers, or to the same
/// card under CUDA.
bool may_ask_for_spare_device(const TaskOptions& options, const Processors& processors);

/// As `Kernel::max_group_size`.
std::size_t largest_common_group(const Implementations& kernel, Target target,
                                 const Processors& processors);

/// Works out which processors may run checked work, and opens those devices. Throws, saying what
/// each lacks, if there is none. `recorded` is as for `plan_cut`.
void choose_candidates(Work& work, const TaskOptions& options, const Processors& processors,
                       const Settings& settings, std::span<const Argument> recorded);

}  // namespace ceria::detail
