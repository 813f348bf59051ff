#pragma once

#include "TaskManager/base/settings.hpp"
#include "TaskManager/device/processors.hpp"

namespace ceria::detail {

/// Works out which processors may run checked work, and opens those devices. Throws, saying what
/// each lacks, if there is none. `recorded` is as for `plan_cut`.
void choose_candidates(Work& work, const TaskOptions& options, const Processors& processors,
                       const Settings& settings, std::span<const Argument> recorded);

}  // namespace ceria::detail
