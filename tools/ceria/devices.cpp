#include "Gpu/cuda/driver.hpp"
#include "Gpu/opencl/driver_report.hpp"
#include "tools/ceria/commands.hpp"

#include <ceria/device_info.hpp>
#include <ceria/error.hpp>

#include <dlfcn.h>
#include <nlohmann/json.hpp>

#include <algorithm>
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
          {"pci_address", device.pci_address},
          {"memory", device.memory},
          {"uses_host_memory", device.uses_host_memory},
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
            << "  memory    " << readable_bytes(device.memory)
            << (device.uses_host_memory ? " of the host's, " : ", ")
            << readable_bytes(device.max_allocation) << " in one allocation, "
            << readable_bytes(device.local_memory) << " local, "
            << readable_bytes(device.constant_memory) << " constant\n"
            << "  compute   " << device.compute_units << " units, groups of "
            << device.max_group_size << " within " << x << " x " << y << " x " << z << ", "
            << (device.doubles ? "doubles" : "no doubles") << '\n';
  if (!device.uuid.empty()) {
    std::cout << "  uuid      " << device.uuid << '\n';
  }
  if (!device.pci_address.empty()) {
    std::cout << "  pci       " << device.pci_address << '\n';
  }
}

/// Empty if CUDA's driver is not installed.
std::string why_cuda_has_no_device() {
  const detail::cuda::Driver* driver = detail::cuda::find_driver();
  if (driver == nullptr) {
    return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) == nullptr
               ? ""
               : "libcuda.so.1 lacks functions that Ceria needs. Install a newer NVIDIA driver.";
  }
  std::string cause = "CUDA's driver has no device";
  try {
    detail::cuda::check(driver->init(0), "starting");
  } catch (const Error& error) {
    cause = error.what();
  }
  return "libcuda.so.1: " + cause +
         ". Check that nvidia-smi lists the card, and that CUDA_VISIBLE_DEVICES does not hide it.";
}

/// Explains each driver that gives no device, and says what to install if one is missing.
void advise(const std::vector<DeviceInfo>& found) {
  std::vector<std::string> notes = detail::explain_opencl_drivers();
  if (std::ranges::count(found, Api::cuda, &DeviceInfo::api) == 0) {
    if (std::string why = why_cuda_has_no_device(); !why.empty()) {
      notes.push_back(std::move(why));
    }
  } else if (dlopen("libnvidia-opencl.so.1", RTLD_LAZY | RTLD_LOCAL) == nullptr) {
    notes.emplace_back(
        "NVIDIA's driver is installed without libnvidia-opencl.so.1, so its cards are no OpenCL "
        "devices. For that, install its OpenCL package (nvidia-opencl-icd on Debian).");
  }
  if (found.empty() && notes.empty()) {
    notes.emplace_back(
        "No driver is installed, so tasks run on the workers. Install a GPU's driver, or PoCL "
        "(pocl-opencl-icd on Debian) for an OpenCL device on the CPU.");
  }
  for (const std::string& note : notes) {
    std::cerr << note << '\n';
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
