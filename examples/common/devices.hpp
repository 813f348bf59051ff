#pragma once

#include <ceria/ceria.hpp>

#include <algorithm>
#include <vector>

namespace examples {

/// The manager's devices, for a program that deals its work out to them. A card that both APIs
/// reach counts once, under OpenCL, which needs no compiler but the driver's.
inline std::vector<ceria::DeviceInfo> distinct_devices(const ceria::TaskManager& manager) {
  const std::vector<ceria::DeviceInfo>& all = manager.devices();
  std::vector<ceria::DeviceInfo> distinct;
  for (const ceria::DeviceInfo& device : all) {
    const auto is_its_opencl_side = [&](const ceria::DeviceInfo& other) {
      return other.api == ceria::Api::opencl && other.uuid == device.uuid;
    };
    if (device.api == ceria::Api::opencl || std::ranges::none_of(all, is_its_opencl_side)) {
      distinct.push_back(device);
    }
  }
  return distinct;
}

}  // namespace examples
