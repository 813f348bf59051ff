#pragma once

#include <ceria/ceria.hpp>

#include <algorithm>
#include <vector>

namespace examples {

/// The manager's devices, for a program that deals its work out to them. A card that several
/// drivers reach counts once: under CUDA, unless only OpenCL's driver can compile for it.
inline std::vector<ceria::DeviceInfo> distinct_devices(const ceria::TaskManager& manager) {
  constexpr ceria::Api better = HAS_COMPILER != 0 ? ceria::Api::cuda : ceria::Api::opencl;
  std::vector<ceria::DeviceInfo> distinct;
  for (const ceria::DeviceInfo& device : manager.devices()) {
    const auto known = std::ranges::find_if(
        distinct, [&](const ceria::DeviceInfo& other) { return same_card(other, device); });
    if (known == distinct.end()) {
      distinct.push_back(device);
    } else if (known->api != better && device.api == better) {
      *known = device;
    }
  }
  return distinct;
}

}  // namespace examples
