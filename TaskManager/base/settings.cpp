#include "TaskManager/base/settings.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/base/tuning.hpp"

#include <ceria/error.hpp>

#include <charconv>
#include <cmath>
#include <cstdlib>

namespace ceria::detail {
namespace {

std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

/// A setting that is a positive whole number.
struct NumberSetting {
  const char* field;
  const char* variable;
  std::int64_t most;
  bool is_size = false;

  [[noreturn]] void refuse(const std::string& what) const {
    throw Error(ErrorCode::invalid_config,
                text(what, ", but must be ",
                     is_size ? "a positive size in bytes, such as 1048576, 512M or 1.5G"
                             : text("a whole number from 1 to ", most)));
  }

  /// The value of `given`, or 0 if it has no accepted form.
  [[nodiscard]] double parse(const std::string& given) const {
    double value = 0;
    const char* end = given.data() + given.size();
    const auto [rest, error] = std::from_chars(given.data(), end, value, std::chars_format::fixed);
    const std::string_view unit(rest, static_cast<std::size_t>(end - rest));
    if (error != std::errc{}) {
      return 0;
    }
    if (unit.empty() || (is_size && unit == "b")) {
      return value == std::floor(value) ? value : 0;
    }
    const std::size_t power = std::string_view("kmgt").find(unit[0]);
    const std::string_view ending = unit.substr(1);
    const bool known =
        power != std::string::npos && (ending.empty() || ending == "b" || ending == "ib");
    return is_size && known ? std::ldexp(value, 10 * static_cast<int>(power + 1)) : 0;
  }

  [[nodiscard]] std::size_t resolve(std::optional<std::int64_t> set, std::size_t fallback) const {
    if (set) {
      if (*set < 1 || *set > most) {
        refuse(text("Config::", field, " is ", *set));
      }
      return static_cast<std::size_t>(*set);
    }
    const std::string given = environment(variable);
    const std::size_t first = given.find_first_not_of(" \t\r\n");
    if (first == std::string::npos) {
      return fallback;
    }
    // "1 2" is a mistake, not 12.
    const std::size_t gap = given.find_first_not_of("0123456789.", first);
    const bool one_number = given.find_first_of("0123456789", gap) == std::string::npos;
    const double value = one_number ? parse(folded(given)) : 0;
    if (!(value >= 1 && value <= static_cast<double>(most))) {
      refuse(text(variable, " is \"", given, "\""));
    }
    return static_cast<std::size_t>(value);
  }
};

/// Absolute, so that the program may change its working folder. Joined as strings, since
/// `absolute` of libstdc++ 12 crashes if it has no memory for a long name.
std::filesystem::path resolve_path(const std::filesystem::path& set, const char* variable) {
  const std::filesystem::path path = set.empty() ? environment(variable).c_str() : set;
  std::error_code error;
  const std::string working = std::filesystem::current_path(error) / "";
  return error || path.empty() || path.is_absolute() ? path.string() : working + path.string();
}

std::filesystem::path default_cache_dir() {
  if (const std::filesystem::path base = environment("XDG_CACHE_HOME"); base.is_absolute()) {
    return base / "ceria";
  }
  const std::filesystem::path home = environment("HOME");
  return home.is_absolute() ? home / ".cache" / "ceria" : "";
}

}  // namespace

Settings resolve_settings(const Config& config) {
  Settings settings;
  settings.cpu_workers =
      NumberSetting{"cpu_workers", "CERIA_CPU_WORKERS", 4096}.resolve(config.cpu_workers, 0);
  settings.stages =
      NumberSetting{"stages", "CERIA_STAGES", 1024}.resolve(config.stages, tuning::stages);
  settings.device_memory =
      NumberSetting{"device_memory", "CERIA_DEVICE_MEMORY", std::int64_t{1} << 60, true}.resolve(
          config.device_memory, 0);
  settings.max_pending = NumberSetting{"max_pending", "CERIA_MAX_PENDING", 1 << 30}.resolve(
      config.max_pending, tuning::max_pending);

  settings.devices = folded(config.devices);
  settings.devices_origin = "Config::devices";
  if (settings.devices.empty()) {
    settings.devices = folded(environment("CERIA_DEVICES"));
    settings.devices_origin = "CERIA_DEVICES";
  }
  if (settings.devices.empty()) {
    settings.devices = "auto";
  }

  settings.trace = resolve_path(config.trace, "CERIA_TRACE");
  settings.cache_dir = resolve_path(config.cache_dir, "CERIA_CACHE_DIR");
  if (settings.cache_dir.empty()) {
    settings.cache_dir = default_cache_dir();
  }
  return settings;
}

}  // namespace ceria::detail
