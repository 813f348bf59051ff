#pragma once

#include <ceria/config.hpp>

#include <cstddef>
#include <filesystem>
#include <string>

namespace ceria::detail {

/// A `Config` after the environment and the defaults have had their say.
struct Settings {
  std::size_t cpu_workers = 0;  ///< 0: as many as there are cores to use
  std::string devices;          ///< in lower case, without spaces
  std::string devices_origin;   ///< the field or variable that gave `devices`
  std::size_t stages = 0;
  std::size_t device_memory = 0;    ///< 0: most of what is free
  std::filesystem::path cache_dir;  ///< empty: no cache on disk
  std::filesystem::path trace;
  std::size_t max_pending = 0;
  std::string system_root;  ///< put before /proc and /sys, by tests that make up a machine
};

/// Throws `invalid_config`, naming the setting and its accepted forms.
Settings resolve_settings(const Config& config);

}  // namespace ceria::detail
