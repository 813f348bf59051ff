#include "Gpu/cuda/driver.hpp"

#include "TaskManager/base/persist.hpp"

#include <ceria/error.hpp>

#include <algorithm>
#include <optional>
#include <string>

namespace ceria::detail::cuda {
namespace {

std::optional<Driver> load_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  Driver driver;
  if (library == nullptr || !driver.find_all(library)) {
    return std::nullopt;
  }
  driver.edges.find_all(library);
  driver.listing.find_all(library);
  return driver;
}

Error error_of(Result result, const char* action) {
  const char* name = nullptr;
  const char* text = nullptr;
  find_driver()->error_name(result, &name);
  find_driver()->error_text(result, &text);
  const ErrorCode code = code_of(result);
  // A fault is reported by whichever call comes next, so naming that call would mislead.
  const std::string what = code == ErrorCode::device_lost
                               ? "the CUDA device faulted"
                               : std::string("CUDA failed while ") + action;
  return {code, what + ": " + (text != nullptr ? text : "unknown error") + " (" +
                    (name != nullptr ? name : std::to_string(result)) + ")"};
}

}  // namespace

ErrorCode code_of(Result result) {
  // After one of these, every later call in the context fails as well.
  constexpr std::array sticky{error_deinitialized,
                              error_ecc,
                              error_nvlink,
                              error_illegal_address,
                              error_timeout,
                              error_context_destroyed,
                              error_illegal_instruction,
                              error_assert,
                              error_stack,
                              error_address_space,
                              error_misaligned,
                              error_invalid_pc,
                              error_launch_failed,
                              error_contained,
                              error_tensor_memory,
                              error_client_ended,
                              error_external_device};
  if (std::find(sticky.begin(), sticky.end(), result) != sticky.end()) {
    return ErrorCode::device_lost;
  }
  if (result == error_invalid_image || result == error_invalid_ptx) {
    return ErrorCode::compile_failed;
  }
  return result == error_out_of_memory ? ErrorCode::out_of_memory
         : result == error_other_card  ? ErrorCode::unsupported
                                       : ErrorCode::device_error;
}

const Driver* find_driver() {
  static const std::optional<Driver> driver = load_driver();
  return driver ? &*driver : nullptr;
}

void fail(Result result, const char* action) { throw error_of(result, action); }

void lose(Result result, const char* action) {
  throw persist([&] { return Error(ErrorCode::device_lost, error_of(result, action).what()); });
}

}  // namespace ceria::detail::cuda
