#pragma once

#include <ceria/export.hpp>

#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace ceria {

enum class Api { opencl, cuda };
enum class DeviceType { gpu, accelerator, cpu };

/// One device as one driver sees it. A card appears once for each driver that reaches it.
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
  std::string uuid;         ///< empty where the driver gives none
  std::string pci_address;  ///< as "0000:c1:00.0"; empty under CUDA, or if the driver gives none
  std::size_t memory = 0;
  std::size_t max_allocation = 0;
  std::size_t local_memory = 0;     ///< for one group
  std::size_t constant_memory = 0;  ///< for one `__constant` argument
  std::size_t compute_units = 0;
  std::size_t max_group_size = 0;  ///< a kernel has its own limit: `Kernel::max_group_size`
  std::array<std::size_t, 3> max_group_extent{};
  bool doubles = false;
  bool uses_host_memory = false;  ///< `memory` is the host's RAM, as for an integrated GPU
};

/// Whether two entries are one card: they have one UUID, or two drivers give one PCI address.
CERIA_API bool same_card(const DeviceInfo& one, const DeviceInfo& other);

/// Every device on the machine, OpenCL first. No driver means an empty list.
CERIA_API std::vector<DeviceInfo> devices();

}  // namespace ceria
