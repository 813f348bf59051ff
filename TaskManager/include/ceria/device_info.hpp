#pragma once

#include <ceria/export.hpp>

#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace ceria {

enum class Api { opencl, cuda };
enum class DeviceType { gpu, accelerator, cpu };

/// One device as one API sees it. A card that both APIs reach appears twice, with one `uuid`.
struct DeviceInfo {
  std::string id;  ///< "opencl:0", as `Config::devices` spells it
  Api api = Api::opencl;
  int index = 0;  ///< within the API, counted over all platforms
  std::string name;
  std::string vendor;
  std::string platform;
  DeviceType type = DeviceType::gpu;
  std::string version;  ///< the OpenCL version or the compute capability
  std::string driver_version;
  std::string uuid;  ///< empty where the driver gives none
  std::size_t memory = 0;
  std::size_t max_allocation = 0;
  std::size_t local_memory = 0;     ///< for one group
  std::size_t constant_memory = 0;  ///< for one `__constant` argument
  std::size_t compute_units = 0;
  std::size_t max_group_size = 0;
  std::array<std::size_t, 3> max_group_extent{};
  bool doubles = false;
};

/// Every device on the machine, OpenCL first. No driver means an empty list.
CERIA_API std::vector<DeviceInfo> devices();

}  // namespace ceria
