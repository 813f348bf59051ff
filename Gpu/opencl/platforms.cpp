#include "Gpu/opencl/platforms.hpp"

#include "TaskManager/base/process.hpp"

#include <dlfcn.h>

#include <algorithm>

namespace ceria::detail::opencl {
namespace {

bool has_gpu(const cl::Platform& platform) {
  cl_uint count = 0;
  return clGetDeviceIDs(platform(), CL_DEVICE_TYPE_GPU, 0, nullptr, &count) == CL_SUCCESS &&
         count != 0;
}

}  // namespace

std::vector<cl::Platform> platforms_of_driver(void* library) {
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
  return {platforms.begin(), platforms.end()};
}

std::string why_unusable(const cl::Device& device) {
  // "OpenCL 1.1", then whatever the vendor adds. Ceria's first call of 1.2 would crash there.
  const std::string version = tidy(device.getInfo<CL_DEVICE_VERSION>());
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) {
    return text("it has ", version.substr(0, version.find('.') + 2), ", and Ceria needs 1.2");
  }
  if (device.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE) {
    return "its driver says that it is not available";
  }
  return device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_FALSE ? "its driver has no compiler"
                                                                    : "";
}

std::vector<cl::Platform> find_platforms() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  // The library stays loaded.
  void* nvidia = environment_variable("OCL_ICD_VENDORS").empty()
                     ? dlopen(nvidia_driver, RTLD_LAZY | RTLD_LOCAL)
                     : nullptr;
  if (nvidia == nullptr) {
    return platforms;
  }
  for (const cl::Platform& platform : platforms_of_driver(nvidia)) {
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
