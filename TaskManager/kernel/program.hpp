#pragma once

#include "TaskManager/kernel/signature.hpp"
#include "TaskManager/kernel/source.hpp"

#include <memory>
#include <string>
#include <vector>

namespace ceria::detail {

/// Everything that decides what a device's compiler produces.
struct BuildRequest {
  std::shared_ptr<const Source> source;
  std::string defines;  ///< from `define_lines`
  std::vector<std::string> options;
  /// A template instance to include, such as "scale<float>"; empty for other kernels.
  std::string instance;
};

/// A kernel that is ready to launch on one device. Back ends derive from it.
struct DeviceKernel {
  DeviceKernel() = default;
  DeviceKernel(const DeviceKernel&) = delete;
  DeviceKernel& operator=(const DeviceKernel&) = delete;
  virtual ~DeviceKernel() = default;

  Signature signature;
};

/// The kernels of one file on one device. It keeps alive what it needs of the driver, so it may
/// outlive the device. An instance's signature is named as the request spelled it.
struct Program {
  std::vector<std::unique_ptr<DeviceKernel>> kernels;
};

}  // namespace ceria::detail
