// An OpenCL driver that can only describe itself. MADE_UP_PLATFORM is its name, and MADE_UP_DEVICES
// has a letter for each device:
//
//   a  as AMD's, with a PCI address but no UUID      o  with OpenCL 1.1
//   i  an integrated GPU, with a whole PCI address   u  not available
//                                                    n  without a compiler

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

namespace {

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

struct Answer {
  std::size_t room;
  void* to;
  std::size_t* size;

  cl_int bytes(const void* from, std::size_t count) const {
    if (size != nullptr) {
      *size = count;
    }
    if (to != nullptr && room < count) {
      return CL_INVALID_VALUE;
    }
    if (to != nullptr) {
      std::memcpy(to, from, count);
    }
    return CL_SUCCESS;
  }
  [[nodiscard]] cl_int text(const std::string& words) const {
    return bytes(words.c_str(), words.size() + 1);
  }
  template <class T>
  [[nodiscard]] cl_int value(const T& object) const {
    return bytes(&object, sizeof object);
  }
};

/// A platform or a device.
struct Object {
  const cl_icd_dispatch* dispatch;
  char kind;
};

const cl_icd_dispatch* dispatch_table();

cl_int platform_info(cl_platform_id /*platform*/, cl_platform_info name, std::size_t room, void* to,
                     std::size_t* size) {
  return Answer{room, to, size}.text(name == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd"
                                     : name == CL_PLATFORM_VERSION  ? "OpenCL 1.2 "
                                                                    : setting("MADE_UP_PLATFORM"));
}

cl_int list_platforms(cl_uint /*room*/, cl_platform_id* platforms, cl_uint* count) {
  static Object platform{dispatch_table(), 0};
  if (count != nullptr) {
    *count = 1;
  }
  if (platforms != nullptr) {
    *platforms = reinterpret_cast<cl_platform_id>(&platform);
  }
  return CL_SUCCESS;
}

cl_int list_devices(cl_platform_id /*platform*/, cl_device_type /*type*/, cl_uint room,
                    cl_device_id* devices, cl_uint* count) {
  static std::array<Object, 8> objects{};
  const std::string kinds = setting("MADE_UP_DEVICES");
  if (count != nullptr) {
    *count = kinds.size();
  }
  for (std::size_t index = 0; index < std::min<std::size_t>(room, kinds.size()); ++index) {
    objects.at(index) = {dispatch_table(), kinds[index]};
    devices[index] = reinterpret_cast<cl_device_id>(&objects.at(index));
  }
  return kinds.empty() ? CL_DEVICE_NOT_FOUND : CL_SUCCESS;
}

cl_int device_info(cl_device_id device, cl_device_info name, std::size_t room, void* to,
                   std::size_t* size) {
  const Answer answer{room, to, size};
  const char kind = reinterpret_cast<const Object*>(device)->kind;
  switch (name) {
    case CL_DEVICE_PLATFORM: {
      cl_platform_id platform = nullptr;
      list_platforms(1, &platform, nullptr);
      return answer.bytes(&platform, sizeof(cl_platform_id));
    }
    case CL_DEVICE_NAME:
      return answer.text(std::string("device ") + kind);
    case CL_DEVICE_VERSION:
      return answer.text(kind == 'o' ? "OpenCL 1.1 Mesa" : "OpenCL 2.0 ");
    case CL_DEVICE_EXTENSIONS:
      return answer.text(kind == 'a' ? "cl_amd_device_attribute_query" : "cl_khr_pci_bus_info");
    case CL_DEVICE_TYPE:
      return answer.value<cl_device_type>(CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_AVAILABLE:
      return answer.value<cl_bool>(kind != 'u' ? CL_TRUE : CL_FALSE);
    case CL_DEVICE_COMPILER_AVAILABLE:
      return answer.value<cl_bool>(kind != 'n' ? CL_TRUE : CL_FALSE);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
      return answer.value<cl_bool>(kind == 'i' ? CL_TRUE : CL_FALSE);
    case CL_DEVICE_PCI_BUS_INFO_KHR:
      return answer.value(cl_device_pci_bus_info_khr{1, 0, 2, 3});
    case CL_DEVICE_TOPOLOGY_AMD: {
      cl_device_topology_amd topology{};
      topology.pcie.type = CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD;
      topology.pcie.bus = static_cast<decltype(topology.pcie.bus)>(0xc1);
      return answer.value(topology);
    }
    default:
      return CL_INVALID_VALUE;
  }
}

/// Takes a signal, as Intel's driver does here, and fails.
cl_context make_context(const cl_context_properties* /*properties*/, cl_uint /*count*/,
                        const cl_device_id* /*devices*/,
                        void (* /*notify*/)(const char*, const void*, std::size_t, void*),
                        void* /*data*/, cl_int* status) {
  std::signal(SIGUSR2, [](int /*signal*/) {});
  *status = CL_OUT_OF_RESOURCES;
  return nullptr;
}

const cl_icd_dispatch* dispatch_table() {
  static cl_icd_dispatch table{};
  table.clGetPlatformInfo = platform_info;
  table.clGetDeviceIDs = list_devices;
  table.clGetDeviceInfo = device_info;
  table.clCreateContext = make_context;
  table.clRetainDevice = table.clReleaseDevice = [](cl_device_id /*device*/) { return CL_SUCCESS; };
  return &table;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" void* clGetExtensionFunctionAddress(const char* name) {
  const std::string_view wanted = name;
  return wanted == "clIcdGetPlatformIDsKHR" ? reinterpret_cast<void*>(list_platforms)
         : wanted == "clGetPlatformInfo"    ? reinterpret_cast<void*>(platform_info)
                                            : nullptr;
}
