#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// The subcommands. Each returns the exit status, or throws.
namespace ceria::tool {

int list_devices(bool json);

/// `flags` are as in `KernelOptions::options`.
int check_file(const std::string& file, const std::vector<std::string>& flags,
               const std::vector<std::string>& symbols, const std::string& instance, bool json);

/// Where to draw a trace, and which milliseconds of its run.
struct PictureOptions {
  std::optional<std::string> svg;
  double from = 0;
  std::optional<double> to;
};

int report_trace(const std::string& file, const PictureOptions& options);

int show_cache();
int clear_cache();

/// "1.5 GiB"
inline std::string readable_bytes(std::uintmax_t bytes) {
  std::uintmax_t unit = 1;
  const char* name = " B";
  for (const char* larger : {" KiB", " MiB", " GiB"}) {
    if (bytes / unit >= 1024) {
      unit *= 1024;
      name = larger;
    }
  }
  const std::uintmax_t tenths = (bytes * 10 + unit / 2) / unit;
  return std::to_string(tenths / 10) + (tenths % 10 == 0 ? "" : "." + std::to_string(tenths % 10)) +
         name;
}

}  // namespace ceria::tool
