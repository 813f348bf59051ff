#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ceria {

/// What has happened since the manager started. Each piece of a split task counts as a task.
struct Counters {
  std::uint64_t cpu_tasks = 0;
  std::uint64_t device_tasks = 0;
  std::uint64_t bytes_uploaded = 0;
  std::uint64_t bytes_downloaded = 0;
  std::uint64_t evictions = 0;
  std::uint64_t programs_compiled = 0;  ///< from source
  std::uint64_t programs_loaded = 0;    ///< from the disk cache
  std::uint64_t device_memory = 0;      ///< bytes held on devices now, pooled ones included
  std::uint64_t stage_memory = 0;       ///< bytes of pinned stage buffers now
};

struct DeviceStats : Counters {
  std::string id;  ///< as in `DeviceInfo`
  std::string name;
  bool lost = false;  ///< the device faulted and is retired
};

/// The totals, and the same for each device in the order of `TaskManager::devices()`.
struct Stats : Counters {
  std::vector<DeviceStats> devices;
};

}  // namespace ceria
