#pragma once

#include <ceria/export.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace ceria {

/// A manager's settings. A field left unset takes its environment variable, then its default.
///
///     ceria::TaskManager manager{{.cpu_workers = 2, .devices = "none"}};
struct Config {
  /// `CERIA_CPU_WORKERS`. Default: the cores that the affinity mask and cgroup quota allow.
  std::optional<std::int64_t> cpu_workers{};
  /// `CERIA_DEVICES`: "auto" (default), "none", "all", "opencl", "cuda", or "opencl:0,cuda:1".
  std::string devices{};
  /// `CERIA_STAGES`: chunks in flight on each device. Default: 8.
  std::optional<std::int64_t> stages{};
  /// `CERIA_DEVICE_MEMORY`: a cap in bytes on each device. Default: most of what is free.
  std::optional<std::int64_t> device_memory{};
  /// `CERIA_CACHE_DIR`: compiled programs and the cost model. Default: `$XDG_CACHE_HOME/ceria`.
  std::filesystem::path cache_dir{};
  /// `CERIA_TRACE`: a timeline file, written when the manager is destroyed. Default: none.
  std::filesystem::path trace{};
  /// `CERIA_MAX_PENDING`: unfinished tasks at which a submitter is held back. Default: 32768.
  std::optional<std::int64_t> max_pending{};
};

/// The cores that the affinity mask and cgroup quota allow: the default for `cpu_workers`.
CERIA_API std::size_t usable_cores();

/// How much more of the host's memory this process can fill, and what sets that bound.
struct AvailableMemory {
  std::size_t bytes = 0;
  const char* bound = "";  ///< as in "under ulimit -v"
};

/// The least of what the machine, the process's cgroups and its own limits leave, without swap.
CERIA_API AvailableMemory available_memory();

}  // namespace ceria
