// Between exceptions and status codes.

#include <new>
#include <stdexcept>

#include "TaskManager/bindings/handles.hpp"

namespace ceria::bindings {
namespace {

static_assert(CERIA_INVALID_ARGUMENT == static_cast<int>(ErrorCode::invalid_argument));
static_assert(CERIA_OUT_OF_BOUNDS == static_cast<int>(ErrorCode::out_of_bounds));

/// A call's own arguments are wrong.
struct Refusal : Error {
  explicit Refusal(const std::string& why) : Error(ErrorCode::invalid_argument, why) {}
};

struct LastError {
  std::string message;
  unsigned count = 0;
};
thread_local LastError last_error;

ceria_status set_last_error(ceria_status status, const char* message,
                            const char* function = nullptr) noexcept {
  ++last_error.count;
  try {
    last_error.message = (function != nullptr ? function + std::string(": ") : "") + message;
  } catch (const std::bad_alloc&) {
    last_error.message = "out of memory";  // short enough to need no allocation
  }
  return status;
}

}  // namespace

void refuse(const std::string& why) { throw Refusal(why); }

ceria_status report_exception(const char* function) noexcept {
  try {
    throw;
  } catch (const Refusal& error) {
    return set_last_error(CERIA_INVALID_ARGUMENT, error.what(), function);
  } catch (const Error& error) {
    return set_last_error(static_cast<ceria_status>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return set_last_error(CERIA_OUT_OF_MEMORY, "the host is out of memory", function);
  } catch (const std::exception& error) {
    return set_last_error(CERIA_TASK_FAILED, error.what());
  } catch (...) {
    return set_last_error(CERIA_TASK_FAILED, "a function threw an exception of unknown type");
  }
}

std::size_t checked_size(std::size_t value, const char* name) {
  if (const auto as_signed = static_cast<std::ptrdiff_t>(value); as_signed < 0) {
    refuse(name + (" is " + std::to_string(as_signed)) + ", but cannot be negative");
  }
  return value;
}

unsigned failure_count() noexcept { return last_error.count; }

void throw_status(ceria_status status, bool has_message) {
  if (!has_message) {
    throw std::runtime_error("a function of the program's returned " + std::to_string(status));
  }
  if (status >= CERIA_INVALID_ARGUMENT && status <= CERIA_OUT_OF_BOUNDS) {
    throw Error(static_cast<ErrorCode>(status), last_error.message);
  }
  throw std::runtime_error(last_error.message);
}

}  // namespace ceria::bindings

const char* ceria_last_error() { return ceria::bindings::last_error.message.c_str(); }

ceria_status ceria_fail(ceria_status status, const char* message) {
  return ceria::bindings::set_last_error(status, message != nullptr ? message : "no reason given");
}
