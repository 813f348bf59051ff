#include "Gpu/opencl/platforms.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

namespace ceria::detail::opencl {
namespace {

/// Asks a driver as the loader would. Its objects then work through the loader's functions, which
/// only follow the dispatch table in each. The library stays loaded.
std::vector<cl_platform_id> platforms_of_driver(const char* file) {
  void* library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) {
    return {};
  }
  // A driver exports this function, or hands it out as an extension.
  constexpr const char* name = "clIcdGetPlatformIDsKHR";
  void* entry = dlsym(library, name);
  if (void* find = dlsym(library, "clGetExtensionFunctionAddress");
      entry == nullptr && find != nullptr) {
    entry = reinterpret_cast<void* (*)(const char*)>(find)(name);
  }
  const auto list = reinterpret_cast<decltype(&clGetPlatformIDs)>(entry);
  cl_uint count = 0;
  if (list == nullptr || list(0, nullptr, &count) != CL_SUCCESS || count == 0) {
    return {};
  }
  std::vector<cl_platform_id> platforms(count);
  if (list(count, platforms.data(), nullptr) != CL_SUCCESS) {
    return {};
  }
  return platforms;
}

bool has_gpu(const cl::Platform& platform) {
  cl_uint count = 0;
  return clGetDeviceIDs(platform(), CL_DEVICE_TYPE_GPU, 0, nullptr, &count) == CL_SUCCESS &&
         count != 0;
}

}  // namespace

std::vector<cl::Platform> find_platforms() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  if (const char* chosen = secure_getenv("OCL_ICD_VENDORS"); chosen != nullptr && *chosen != '\0') {
    return platforms;
  }
  for (cl_platform_id id : platforms_of_driver("libnvidia-opencl.so.1")) {
    const cl::Platform platform(id);
    const bool listed = std::ranges::any_of(platforms, [&](const cl::Platform& other) {
      return other.getInfo<CL_PLATFORM_NAME>() == platform.getInfo<CL_PLATFORM_NAME>();
    });
    if (!listed) {
      // Before the CPU's drivers, as the loader sorts them: an ICD file then renumbers nothing.
      platforms.insert(std::find_if_not(platforms.begin(), platforms.end(), has_gpu), platform);
    }
  }
  return platforms;
}

}  // namespace ceria::detail::opencl
