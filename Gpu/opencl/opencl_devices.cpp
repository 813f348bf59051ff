#include "Gpu/opencl/opencl_devices.hpp"

#include "Gpu/opencl/opencl_device.hpp"
#include "Gpu/opencl/platforms.hpp"
#include "Gpu/opencl/remembered_device.hpp"
#include "TaskManager/base/text.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <string_view>

namespace ceria::detail {
namespace opencl {
namespace {

/// Starting PoCL installs its own and LLVM's signal handlers for the whole process: a division by
/// zero in the host program then goes unnoticed. This puts the program's handlers back.
class SignalHandlersKept {
 public:
  SignalHandlersKept() {
    for (int signal = 1; signal < standard_signals; ++signal) {
      sigaction(signal, nullptr, &before_[signal]);
    }
  }
  SignalHandlersKept(const SignalHandlersKept&) = delete;
  SignalHandlersKept& operator=(const SignalHandlersKept&) = delete;

  ~SignalHandlersKept() {
    const bool wants_pocl_handler = secure_getenv("POCL_SIGFPE_HANDLER") != nullptr;
    std::pair<void*, bool> last{};  // one handler takes many signals, and a look-up is slow
    for (int signal = 1; signal < standard_signals; ++signal) {
      struct sigaction action {};
      sigaction(signal, nullptr, &action);
      if (action.sa_handler == before_[signal].sa_handler) {
        continue;
      }
      if (auto* const handler = reinterpret_cast<void*>(action.sa_handler); handler != last.first) {
        last = {handler, belongs_to_driver(handler)};
      }
      if (last.second && !(signal == SIGFPE && wants_pocl_handler)) {
        sigaction(signal, &before_[signal], nullptr);
      }
    }
  }

 private:
  static constexpr int standard_signals = 32;

  static bool belongs_to_driver(void* handler) {
    Dl_info owner{};
    if (dladdr(handler, &owner) == 0 || owner.dli_fname == nullptr) {
      return false;
    }
    const std::string_view library = owner.dli_fname;
    return library.find("libpocl") != std::string_view::npos ||
           library.find("libLLVM") != std::string_view::npos;
  }

  std::array<struct sigaction, standard_signals> before_{};
};

std::string uuid_of(const cl::Device& device) {
  std::array<cl_uchar, CL_UUID_SIZE_KHR> bytes{};
  if (device.getInfo<CL_DEVICE_EXTENSIONS>().find("cl_khr_device_uuid") == std::string::npos ||
      clGetDeviceInfo(device(), CL_DEVICE_UUID_KHR, bytes.size(), bytes.data(), nullptr) !=
          CL_SUCCESS ||
      bytes == decltype(bytes){}) {
    return {};
  }
  return hex_text(bytes);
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
      found.emplace_back(device, describe(platform, device, static_cast<int>(found.size())));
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
