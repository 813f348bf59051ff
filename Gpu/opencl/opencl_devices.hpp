#pragma once

#include "Gpu/device.hpp"

#include <memory>
#include <vector>

namespace ceria::detail {

/// Every OpenCL device, unopened and in index order. No driver means none.
std::vector<std::unique_ptr<Device>> opencl_devices();

}  // namespace ceria::detail
