#pragma once

#include <chrono>
#include <cstdint>

namespace ceria::detail {

/// The host's steady clock, in nanoseconds.
inline std::int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace ceria::detail
