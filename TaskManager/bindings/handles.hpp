#pragma once

// What the C interface's handles hold, and the checks that all of its calls share.

#include <ceria/ceria.h>
#include <ceria/ceria.hpp>

#include <cstddef>
#include <memory>
#include <string>

// NOLINTBEGIN(readability-identifier-naming): C's spelling
struct ceria_manager {
  std::shared_ptr<ceria::TaskManager> manager;  ///< builders watch it through weak pointers
};
struct ceria_buffer {
  ceria::Buffer<std::byte> bytes;
  const ceria::detail::Type* type;
};
struct ceria_kernel {
  ceria::Kernel kernel;
};
struct ceria_task {
  ceria::Task task;
};
struct ceria_param {
  std::shared_ptr<ceria::detail::ParamCell> cell;
  const ceria::detail::Type* type;
};
// NOLINTEND(readability-identifier-naming)

namespace ceria::bindings {

/// Throws an `invalid_argument` error whose message starts with the C function's name.
[[noreturn]] void refuse(const std::string& why);

/// Makes the exception being handled this thread's last error, and returns its status.
ceria_status report_exception(const char* function) noexcept;

/// The body of the C function named `function`: no exception gets past it.
template <class Body>
ceria_status guarded(const char* function, Body body) noexcept {
  try {
    body();
    return CERIA_OK;
  } catch (...) {
    return report_exception(function);
  }
}

/// Refuses a null pointer by its parameter's name.
template <class T>
T* need(T* pointer, const char* name) {
  if (pointer == nullptr) {
    refuse(std::string(name) + " is null");
  }
  return pointer;
}

/// The body of a C function that leaves what `make` returns, or else null, in a new handle.
template <class Handle, class Make>
ceria_status create(const char* function, Handle** handle, Make make) noexcept {
  return guarded(function, [&] {
    *need(handle, "the place for the new handle") = nullptr;
    *handle = new Handle{make()};  // NOLINT(bugprone-unhandled-exception-at-new): guarded
  });
}

/// The same for a submission, whose handle is optional.
template <class Submit>
ceria_status submit(const char* function, ceria_task** task, Submit body) noexcept {
  return task != nullptr ? create(function, task, body) : guarded(function, body);
}

inline TaskManager& manager_of(ceria_manager* manager) {
  return *need(manager, "manager")->manager;
}

const DeviceInfo& device_of(const TaskManager& manager, int device);

/// The description of a type, which lasts as long as the process.
const detail::Type& type_of(ceria_type type);

/// A buffer as a task's argument, with its own type of element.
detail::Argument argument_for(const ceria_buffer& buffer, detail::Role role);
/// The same for the count of a range, or a loop's flag. `name` is the parameter's.
detail::Argument late_integer(const ceria_buffer* buffer, const char* name, detail::Late late);

/// Refuses a size that can only be a negative number converted.
std::size_t checked_size(std::size_t value, const char* name);

/// Counts this thread's failures, so that a callback's own message can be told from an older one.
unsigned failure_count() noexcept;

/// Throws what a callback of the program's reported.
[[noreturn]] void throw_status(ceria_status status, bool has_message);

/// Calls a callback of the program's, and throws if it fails.
template <class Callback>
void call_back(Callback callback) {
  const unsigned before = failure_count();
  if (const ceria_status status = callback(); status != CERIA_OK) {
    throw_status(status, failure_count() != before);
  }
}

}  // namespace ceria::bindings
