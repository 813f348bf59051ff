#include "Gpu/opencl/opencl_devices.hpp"

#include "Gpu/opencl/opencl_device.hpp"
#include "Gpu/opencl/platforms.hpp"
#include "Gpu/opencl/remembered_device.hpp"
#include "Gpu/opencl/signal_handlers.hpp"
#include "TaskManager/base/text.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <mutex>
#include <optional>

namespace ceria::detail {
namespace opencl {
namespace {

/// Nothing if the device lacks the extension, or does not answer.
template <class Answer>
std::optional<Answer> ask(const cl::Device& device, const char* extension, cl_device_info name) {
  Answer answer{};
  const bool known = device.getInfo<CL_DEVICE_EXTENSIONS>().find(extension) != std::string::npos &&
                     clGetDeviceInfo(device(), name, sizeof answer, &answer, nullptr) == CL_SUCCESS;
  return known ? std::optional(answer) : std::nullopt;
}

std::string uuid_of(const cl::Device& device) {
  using Uuid = std::array<cl_uchar, CL_UUID_SIZE_KHR>;
  const Uuid bytes = ask<Uuid>(device, "cl_khr_device_uuid", CL_DEVICE_UUID_KHR).value_or(Uuid{});
  return bytes != Uuid{} ? hex_text(bytes) : "";
}

std::string pci_address_of(const cl::Device& device) {
  std::array<char, 40> address{};
  if (const auto pci = ask<cl_device_pci_bus_info_khr>(device, "cl_khr_pci_bus_info",
                                                       CL_DEVICE_PCI_BUS_INFO_KHR)) {
    std::snprintf(address.data(), address.size(), "%04x:%02x:%02x.%x", pci->pci_domain,
                  pci->pci_bus, pci->pci_device, pci->pci_function);
  } else if (const auto amd = ask<cl_device_topology_amd>(device, "cl_amd_device_attribute_query",
                                                          CL_DEVICE_TOPOLOGY_AMD);
             amd && amd->raw.type == CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD) {
    std::snprintf(address.data(), address.size(), "%02hhx:%02hhx.%hhx", amd->pcie.bus,
                  amd->pcie.device, amd->pcie.function);
  }
  return address.data();
}

DeviceInfo describe(const cl::Platform& platform, const cl::Device& device, int index) {
  DeviceInfo info;
  info.id = "opencl:" + std::to_string(index);
  info.api = Api::opencl;
  info.index = index;
  info.name = tidy(device.getInfo<CL_DEVICE_NAME>());
  info.vendor = tidy(device.getInfo<CL_DEVICE_VENDOR>());
  info.platform = tidy(platform.getInfo<CL_PLATFORM_NAME>());
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  info.type = (type & CL_DEVICE_TYPE_GPU) != 0   ? DeviceType::gpu
              : (type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceType::cpu
                                                 : DeviceType::accelerator;
  // "OpenCL 3.0", then whatever the vendor adds.
  const std::string version = tidy(device.getInfo<CL_DEVICE_VERSION>());
  info.version = version.substr(0, version.find(' ', version.find(' ') + 1));
  info.driver_version = tidy(device.getInfo<CL_DRIVER_VERSION>());
  info.uuid = uuid_of(device);
  info.pci_address = pci_address_of(device);
  info.memory = device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>();
  info.max_allocation = device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
  info.local_memory = device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>();
  info.constant_memory = device.getInfo<CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE>();
  info.compute_units = device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>();
  info.max_group_size = device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>();
  std::vector<std::size_t> extents = device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>();
  extents.resize(info.max_group_extent.size(), 1);
  std::copy(extents.begin(), extents.end(), info.max_group_extent.begin());
  info.doubles = device.getInfo<CL_DEVICE_DOUBLE_FP_CONFIG>() != 0;
  cl_bool unified = CL_FALSE;
  clGetDeviceInfo(device(), CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof unified, &unified, nullptr);
  info.uses_host_memory = info.type == DeviceType::cpu || unified != CL_FALSE;
  return info;
}

std::vector<std::pair<cl::Device, DeviceInfo>> ask_drivers() {
  // Drivers start up inside their first query, and not all do that safely from two threads.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const SignalHandlersKept handlers;

  // A platform that fails to answer has no devices, and does not hide those of the others.
  std::vector<std::pair<cl::Device, DeviceInfo>> found;
  for (const cl::Platform& platform : find_platforms()) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device& device : devices) {
      if (why_unusable(device).empty()) {
        found.emplace_back(device, describe(platform, device, static_cast<int>(found.size())));
      }
    }
  }
  return found;
}

cl::Device find_again(const DeviceInfo& remembered, const std::filesystem::path& cache_dir) {
  const auto found = ask_drivers();
  if (found.empty() || found[0].second.name != remembered.name ||
      found[0].second.driver_version != remembered.driver_version) {
    std::error_code absent;
    remove(cache_dir / cpu_device_file, absent);
  }
  if (found.empty() || found[0].second.name != remembered.name) {
    throw Error(ErrorCode::device_lost, text("the OpenCL drivers have changed, and ",
                                             remembered.name, " is gone; start the program again"));
  }
  return found[0].first;
}

}  // namespace
}  // namespace opencl

std::vector<std::unique_ptr<Device>> opencl_devices(const std::filesystem::path& cache_dir) {
  std::vector<std::unique_ptr<Device>> found;
  if (const std::optional<DeviceInfo> info = opencl::recall_cpu_device(cache_dir)) {
    found.push_back(
        opencl::make_device([=] { return opencl::find_again(*info, cache_dir); }, *info));
    return found;
  }
  for (const auto& [device, info] : opencl::ask_drivers()) {
    found.push_back(opencl::make_device([known = device] { return known; }, info));
  }
  const auto is_cpu = [](const auto& device) { return device->info().type == DeviceType::cpu; };
  if (!found.empty() && std::ranges::all_of(found, is_cpu)) {
    opencl::remember_cpu_device(cache_dir, found[0]->info());
  }
  return found;
}

}  // namespace ceria::detail
