#pragma once

#include <ceria/config.hpp>

#include <cstddef>
#include <optional>
#include <string>

/// What the system lets this process have. `root` is put before /proc and /sys.
namespace ceria::detail {

/// The cores that the control groups of this process allow, rounded up; unset without a quota.
std::optional<std::size_t> cgroup_quota(const std::string& root = "");

AvailableMemory memory_left(const std::string& root = "");

}  // namespace ceria::detail
