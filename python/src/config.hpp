#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <ceria/config.hpp>
#include <ceria/error.hpp>

#include <string>

/// A `Config` as the keywords of `ceria.TaskManager`. A field that is unset is None or absent.
namespace ceria::python {

namespace nb = nanobind;

/// Calls `visit(name, field, what it takes)` for each.
template <class Settings, class Visit>
void for_each_setting(Settings& config, Visit visit) {
  visit("cpu_workers", config.cpu_workers, "an integer");
  visit("devices", config.devices, "a string such as \"cuda:0\"");
  visit("stages", config.stages, "an integer");
  visit("device_memory", config.device_memory, "a number of bytes, as an integer");
  visit("cache_dir", config.cache_dir, "a path");
  visit("trace", config.trace, "a path");
  visit("max_pending", config.max_pending, "an integer");
}

inline Config config_from(const nb::dict& keywords) {
  Config config;
  for_each_setting(config, [&](const char* name, auto& field, const char* wanted) {
    const nb::object given = keywords.get(name, nb::none());
    if (!given.is_none() && !nb::try_cast(given, field)) {
      throw Error(ErrorCode::invalid_config,
                  name + (" is " + std::string(wanted)) + ", not " + nb::repr(given).c_str());
    }
  });
  return config;
}

inline nb::dict keywords_from(const Config& config) {
  nb::dict keywords;
  for_each_setting(config, [&]<class Field>(const char* name, const Field& field, const char*) {
    if (field != Field()) {
      keywords[name] = field;
    }
  });
  return keywords;
}

}  // namespace ceria::python
