#pragma once

// OpenCL 1.2 is what every driver has. Failures come back as codes, for `check`.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120

#include "TaskManager/base/text.hpp"

#include <ceria/device_info.hpp>
#include <ceria/error.hpp>

#include <CL/opencl.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace ceria::detail::opencl {

inline constexpr std::string_view pocl_platform = "Portable Computing Language";

/// "CL_OUT_OF_RESOURCES (-5)"
inline std::string describe_status(cl_int status) {
#define CERIA_STATUS(name) std::pair<cl_int, const char*>(name, #name)
  static constexpr std::array names{CERIA_STATUS(CL_DEVICE_NOT_AVAILABLE),
                                    CERIA_STATUS(CL_COMPILER_NOT_AVAILABLE),
                                    CERIA_STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE),
                                    CERIA_STATUS(CL_OUT_OF_RESOURCES),
                                    CERIA_STATUS(CL_OUT_OF_HOST_MEMORY),
                                    CERIA_STATUS(CL_MEM_COPY_OVERLAP),
                                    CERIA_STATUS(CL_BUILD_PROGRAM_FAILURE),
                                    CERIA_STATUS(CL_MISALIGNED_SUB_BUFFER_OFFSET),
                                    CERIA_STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
                                    CERIA_STATUS(CL_INVALID_VALUE),
                                    CERIA_STATUS(CL_INVALID_CONTEXT),
                                    CERIA_STATUS(CL_INVALID_COMMAND_QUEUE),
                                    CERIA_STATUS(CL_INVALID_BINARY),
                                    CERIA_STATUS(CL_INVALID_BUILD_OPTIONS),
                                    CERIA_STATUS(CL_INVALID_ARG_VALUE),
                                    CERIA_STATUS(CL_INVALID_ARG_SIZE),
                                    CERIA_STATUS(CL_INVALID_KERNEL_ARGS),
                                    CERIA_STATUS(CL_INVALID_WORK_GROUP_SIZE),
                                    CERIA_STATUS(CL_INVALID_WORK_ITEM_SIZE),
                                    CERIA_STATUS(CL_INVALID_BUFFER_SIZE),
                                    CERIA_STATUS(CL_INVALID_GLOBAL_WORK_SIZE)};
#undef CERIA_STATUS
  const auto* found = std::ranges::find(names, status, &std::pair<cl_int, const char*>::first);
  return text(found != names.end() ? found->second : "an OpenCL error", " (", status, ")");
}

/// A device with its context.
struct Context {
  DeviceInfo info;
  cl::Device device;
  cl::Context context;
  std::vector<cl::CommandQueue> queues{};  ///< those that tasks use
  std::string extra_flags{};               ///< for every build

  [[nodiscard]] bool is_pocl() const { return info.platform == pocl_platform; }

  /// Waits for all that is queued. A fault shows in the events.
  void finish() const {
    for (const cl::CommandQueue& queue : queues) {
      queue.finish();
    }
  }

  /// The failure of `action`, such as "create a queue", with the code that `status` suggests.
  [[nodiscard]] Error failure(cl_int status, const std::string& action) const {
    const bool memory =
        status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
    return {memory ? ErrorCode::out_of_memory : ErrorCode::device_error,
            text(device_text(info), " cannot ", action, ": ", describe_status(status))};
  }

  void check(cl_int status, const char* action) const {
    if (status != CL_SUCCESS) {
      throw failure(status, action);
    }
  }

  /// One of the bindings' objects, whose constructors take a place for the status last.
  template <class Object, class... Arguments>
  Object make(const char* action, const Arguments&... arguments) const {
    cl_int status = CL_SUCCESS;
    Object object(arguments..., &status);
    check(status, action);
    return object;
  }
};

/// A driver's string without the padding that some add.
inline std::string tidy(std::string text) {
  text.erase(text.find_last_not_of(std::string(" \n\0", 3)) + 1);
  return text.erase(0, text.find_first_not_of(' '));
}

}  // namespace ceria::detail::opencl
