#pragma once

#include "TaskManager/base/settings.hpp"
#include "TaskManager/device/work.hpp"

#include <string>

namespace ceria::detail {

/// For a task that no processor can run: what would give it one, as clauses that each start with
/// "; ". `wanted` is the device that the task asks for, if any.
std::string advice_for(const Work& work, const Settings& settings,
                       const std::vector<DeviceInfo>& devices, Target target,
                       const std::string& wanted);

}  // namespace ceria::detail
