#include "TaskManager/base/managers.hpp"

#include <ceria/buffer.hpp>
#include <ceria/error.hpp>

#include <array>
#include <string>

namespace ceria {

const char* to_string(ErrorCode code) noexcept {
  static constexpr std::array names{
      "invalid_argument", "invalid_config", "not_found",    "compile_failed", "unsupported",
      "limit_exceeded",   "out_of_memory",  "device_error", "device_lost",    "cancelled",
      "deadlock",         "invalid_state",  "io_error",     "remote_failure", "out_of_bounds"};
  const auto index = static_cast<std::size_t>(code) - 1;
  return index < names.size() ? names[index] : "unknown";
}

void detail::throw_negative_size(long long value) {
  before_throw();
  throw Error(ErrorCode::invalid_argument,
              "a size, offset or range is " + std::to_string(value) + ", but cannot be negative");
}

void detail::throw_bad_slice(std::size_t offset, std::size_t count, std::size_t size) {
  before_throw();
  throw Error(ErrorCode::invalid_argument,
              "slice(" + std::to_string(offset) + ", " + std::to_string(count) +
                  ") reaches past the end of a buffer of " + std::to_string(size) + " elements");
}

}  // namespace ceria
