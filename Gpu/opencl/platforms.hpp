#pragma once

#include "Gpu/opencl/bindings.hpp"

#include <string>
#include <vector>

namespace ceria::detail::opencl {

inline constexpr const char* nvidia_driver = "libnvidia-opencl.so.1";

/// Asks a loaded driver as the loader would. Its objects then work through the loader's functions,
/// which only follow the dispatch table in each.
std::vector<cl::Platform> platforms_of_driver(void* library);

/// Why Ceria leaves a device out; empty if it does not.
std::string why_unusable(const cl::Device& device);

/// The loader's platforms, and NVIDIA's if its driver came without an ICD file, as it does in
/// containers. With `OCL_ICD_VENDORS` set, the user has chosen the drivers, and none is added.
std::vector<cl::Platform> find_platforms();

}  // namespace ceria::detail::opencl
