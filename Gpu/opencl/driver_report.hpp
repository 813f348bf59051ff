#pragma once

#include <string>
#include <vector>

namespace ceria::detail {

/// A sentence for each OpenCL driver that is installed and gives no device, and for each device
/// that is left out: what it is, why, and what to do. Call it after the devices were listed.
std::vector<std::string> explain_opencl_drivers();

}  // namespace ceria::detail
