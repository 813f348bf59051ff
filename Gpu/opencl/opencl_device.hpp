#pragma once

#include "Gpu/device.hpp"
#include "Gpu/opencl/bindings.hpp"

#include <memory>

namespace ceria::detail::opencl {

/// The `Device` for `device`, unopened.
std::unique_ptr<Device> make_device(const cl::Device& device, DeviceInfo info);

}  // namespace ceria::detail::opencl
