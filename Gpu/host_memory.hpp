#pragma once

#include "TaskManager/base/persist.hpp"
#include "TaskManager/base/system_limits.hpp"
#include "TaskManager/exec/context.hpp"

#include <algorithm>

/// For devices whose memory is the host's. Their drivers offer most of the RAM, whatever else is in
/// it, and Linux kills the process that takes them at their word.
namespace ceria::detail {

inline AvailableMemory host_memory(const Context& manager) {
  return persist([&] { return memory_left(manager.settings.system_root); });
}

/// What a device that holds `held` bytes may add, so that the host is left as much as it then
/// holds. Writing it all back may take that much, since pages are given only when they are touched.
inline std::size_t room_for_copies(const AvailableMemory& host, std::size_t held) {
  return (host.bytes - std::min(host.bytes, held)) / 2;
}

}  // namespace ceria::detail
