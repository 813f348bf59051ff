#include "tools/ceria/commands.hpp"

#include <ceria/device_info.hpp>

#include <dlfcn.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>
#include <iostream>

namespace ceria::tool {
namespace {

const char* type_name(DeviceType type) {
  return type == DeviceType::gpu ? "gpu" : type == DeviceType::cpu ? "cpu" : "accelerator";
}

nlohmann::ordered_json as_json(const DeviceInfo& device) {
  return {{"id", device.id},
          {"api", device.api == Api::cuda ? "cuda" : "opencl"},
          {"index", device.index},
          {"name", device.name},
          {"vendor", device.vendor},
          {"platform", device.platform},
          {"type", type_name(device.type)},
          {"version", device.version},
          {"driver_version", device.driver_version},
          {"uuid", device.uuid},
          {"memory", device.memory},
          {"max_allocation", device.max_allocation},
          {"local_memory", device.local_memory},
          {"constant_memory", device.constant_memory},
          {"compute_units", device.compute_units},
          {"max_group_size", device.max_group_size},
          {"max_group_extent", device.max_group_extent},
          {"doubles", device.doubles}};
}

void print_device(const DeviceInfo& device) {
  const auto& [x, y, z] = device.max_group_extent;
  std::cout << device.id << "  " << device.name << " (" << type_name(device.type) << ")\n"
            << "  platform  " << device.platform << ", "
            << (device.api == Api::cuda ? "compute capability " : "") << device.version
            << ", driver " << device.driver_version << '\n'
            << "  memory    " << readable_bytes(device.memory) << ", "
            << readable_bytes(device.max_allocation) << " in one allocation, "
            << readable_bytes(device.local_memory) << " local, "
            << readable_bytes(device.constant_memory) << " constant\n"
            << "  compute   " << device.compute_units << " units, groups of "
            << device.max_group_size << " within " << x << " x " << y << " x " << z << ", "
            << (device.doubles ? "doubles" : "no doubles") << '\n';
  if (!device.uuid.empty()) {
    std::cout << "  uuid      " << device.uuid << '\n';
  }
}

/// Says what to do if a driver seems to be missing.
void advise(const std::vector<DeviceInfo>& found) {
  const bool nvidia_opencl = std::any_of(found.begin(), found.end(), [](const DeviceInfo& device) {
    return device.api == Api::opencl && device.platform.starts_with("NVIDIA");
  });
  const bool cuda = std::any_of(found.begin(), found.end(),
                                [](const DeviceInfo& device) { return device.api == Api::cuda; });
  if (nvidia_opencl) {
    return;
  }
  const char* vendors = secure_getenv("OCL_ICD_VENDORS");
  const bool installed = dlopen("libnvidia-opencl.so.1", RTLD_LAZY | RTLD_LOCAL) != nullptr;
  if (vendors != nullptr && *vendors != '\0' && (installed || found.empty())) {
    std::cerr << "OCL_ICD_VENDORS allows only the OpenCL drivers in " << vendors
              << ". Unset it to use " << (installed ? "NVIDIA's too" : "the system's") << ".\n";
  } else if (installed) {
    std::cerr << "NVIDIA's OpenCL driver is installed, but has no device. Check that nvidia-smi "
                 "lists the card, and that CUDA_VISIBLE_DEVICES does not hide it.\n";
  } else if (cuda) {
    std::cerr << "NVIDIA's driver is installed without libnvidia-opencl.so.1, so .cl files cannot "
                 "run on its devices. Install the driver's OpenCL package (nvidia-opencl-icd on "
                 "Debian).\n";
  } else if (found.empty()) {
    std::cerr << "Only CPU implementations can run. Install a GPU's driver, or PoCL "
                 "(pocl-opencl-icd on Debian) to run .cl files on the CPU.\n";
  }
}

}  // namespace

int list_devices(bool json) {
  const std::vector<DeviceInfo> found = devices();
  if (json) {
    auto list = nlohmann::ordered_json::array();
    std::transform(found.begin(), found.end(), std::back_inserter(list), as_json);
    std::cout << list.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
  } else if (found.empty()) {
    std::cout << "no devices\n";
  } else {
    std::for_each(found.begin(), found.end(), print_device);
  }
  advise(found);
  return 0;
}

}  // namespace ceria::tool
