#pragma once

#include "Gpu/opencl/bindings.hpp"

#include <vector>

namespace ceria::detail::opencl {

/// The loader's platforms, and NVIDIA's if its driver came without an ICD file, as it does in
/// containers. With `OCL_ICD_VENDORS` set, the user has chosen the drivers, and none is added.
std::vector<cl::Platform> find_platforms();

}  // namespace ceria::detail::opencl
