#pragma once

#include "Gpu/device.hpp"

#include <filesystem>
#include <memory>
#include <vector>

namespace ceria::detail {

/// Every OpenCL device, unopened and in index order. No driver means none.
/// With a `cache_dir`, a machine that has only CPU devices may give just the first, without
/// starting any driver.
std::vector<std::unique_ptr<Device>> opencl_devices(const std::filesystem::path& cache_dir = {});

}  // namespace ceria::detail
