#pragma once

#include "Gpu/device.hpp"

#include <memory>
#include <vector>

namespace ceria::detail {

/// Every CUDA device, unopened and in index order. No driver means none.
std::vector<std::unique_ptr<Device>> cuda_devices();

}  // namespace ceria::detail
