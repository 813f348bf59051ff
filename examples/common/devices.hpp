#pragma once

#include <ceria/ceria.hpp>

#include <algorithm>
#include <vector>

namespace examples {

/// The manager's devices, for a program that deals its work out to them. A card that both APIs
/// reach counts once, under CUDA, unless only OpenCL's driver can compile for it.
inline std::vector<ceria::DeviceInfo> distinct_devices(const ceria::TaskManager& manager) {
  constexpr ceria::Api better = HAS_COMPILER != 0 ? ceria::Api::cuda : ceria::Api::opencl;
  const std::vector<ceria::DeviceInfo>& all = manager.devices();
  std::vector<ceria::DeviceInfo> distinct;
  for (const ceria::DeviceInfo& device : all) {
    const auto is_its_better_side = [&](const ceria::DeviceInfo& other) {
      return other.api == better && other.uuid == device.uuid;
    };
    if (device.api == better || std::ranges::none_of(all, is_its_better_side)) {
      distinct.push_back(device);
    }
  }
  return distinct;
}

}  // namespace examples
