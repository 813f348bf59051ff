#pragma once

#include <ceria/export.hpp>

#include <stdexcept>
#include <string>

namespace ceria {

/// The kinds of failure that Ceria reports.
enum class ErrorCode {
  invalid_argument = 1,  ///< an argument does not fit the kernel, the buffer or the device
  invalid_config,        ///< a `Config` field or environment variable is malformed
  not_found,             ///< no such file, kernel or device
  compile_failed,        ///< a kernel file does not compile
  unsupported,           ///< no processor in use can run the task
  limit_exceeded,        ///< a file, an include chain or a launch is past a stated limit
  out_of_memory,         ///< the host or a device has too little memory
  device_error,          ///< a driver call failed; the device is still in use
  device_lost,           ///< the device faulted and is retired
  cancelled,             ///< `Task::cancel` stopped the task
  deadlock,              ///< the call could never return
  invalid_state,         ///< the manager is gone or belongs to another process; an empty handle
  io_error,              ///< a file could not be read or written
  remote_failure,        ///< a task failed in another process
  out_of_bounds,         ///< a kernel leaves a buffer or a local array, or writes an `in` buffer
};

/// The code's own spelling, such as "device_lost".
CERIA_API const char* to_string(ErrorCode code) noexcept;

/// Every failure of Ceria's own. Exceptions thrown by tasks arrive unchanged.
class CERIA_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace ceria
