#pragma once

#include "Gpu/device.hpp"
#include "TaskManager/base/settings.hpp"

#include <functional>
#include <memory>
#include <vector>

namespace ceria::detail {

using Devices = std::vector<std::unique_ptr<Device>>;

/// The devices that `settings.devices` names. `list` is asked only for the APIs that matter.
Devices choose_devices(const Settings& settings, const std::function<Devices(Api)>& list);

}  // namespace ceria::detail
