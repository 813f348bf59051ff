#pragma once

#include <ceria/device_info.hpp>

#include <filesystem>
#include <optional>

/// Listing the devices starts their drivers. One for the CPU brings its own LLVM, which takes
/// longer than many programs do, and is seldom needed. So a machine that has no GPU remembers it.
namespace ceria::detail::opencl {

/// In the cache folder.
inline constexpr const char* cpu_device_file = "ceria-cpu-device";

/// Nothing if the machine, its drivers or their settings may have changed since.
std::optional<DeviceInfo> recall_cpu_device(const std::filesystem::path& cache_dir);

/// For the first device, if all are CPUs.
void remember_cpu_device(const std::filesystem::path& cache_dir, const DeviceInfo& info);

}  // namespace ceria::detail::opencl
