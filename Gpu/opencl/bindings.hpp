#pragma once

// OpenCL 1.2 is what every driver has. Failures come back as codes, for `check`.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120

#include <ceria/device_info.hpp>
#include <ceria/error.hpp>

#include <CL/opencl.hpp>

#include <string>

namespace ceria::detail::opencl {

/// A device with its context.
struct Context {
  DeviceInfo info;
  cl::Device device;
  cl::Context context;

  /// The failure of `action`, such as "create a queue", with the code that `status` suggests.
  [[nodiscard]] Error failure(cl_int status, const std::string& action) const;

  void check(cl_int status, const char* action) const {
    if (status != CL_SUCCESS) {
      throw failure(status, action);
    }
  }
};

/// "CL_OUT_OF_RESOURCES (-5)"
std::string describe_status(cl_int status);

/// A driver's string without the padding that some add.
inline std::string tidy(std::string text) {
  text.erase(text.find_last_not_of(std::string(" \n\0", 3)) + 1);
  return text.erase(0, text.find_first_not_of(' '));
}

}  // namespace ceria::detail::opencl
