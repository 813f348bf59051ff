#pragma once

#include <ceria/device_info.hpp>
#include <ceria/error.hpp>

#include <string>
#include <string_view>

namespace ceria::detail::opencl {

struct FailedBuild {
  std::string file;
  std::string_view text;  ///< all that the compiler was given
  std::string_view log;
  std::string_view extensions;  ///< the device's
};

/// `unsupported` if the log shows a need for something that the device lacks, or else
/// `compile_failed`. Each of the message's diagnostics starts with the user's `file:line:`.
Error build_failure(const FailedBuild& build, const DeviceInfo& device);

}  // namespace ceria::detail::opencl
