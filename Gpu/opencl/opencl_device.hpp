#pragma once

#include "Gpu/device.hpp"
#include "Gpu/opencl/bindings.hpp"

#include <functional>
#include <memory>

namespace ceria::detail::opencl {

using FindDevice = std::function<cl::Device()>;

/// An unopened `Device`, which calls `find` when it is opened.
std::unique_ptr<Device> make_device(FindDevice find, DeviceInfo info);

}  // namespace ceria::detail::opencl
