#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// What the writer of a trace and its readers agree on. docs/tracing.md describes the file.
namespace ceria::detail::trace {

inline constexpr std::string_view format_name = "ceria-trace";
inline constexpr int format_version = 1;

/// Viewers group rows by "process". Devices follow these two.
inline constexpr std::uint16_t workers_group = 1;
inline constexpr std::uint16_t io_group = 2;
inline constexpr std::uint16_t first_device_group = 3;

enum class Category : std::uint8_t { task, upload, download, copy };

inline const char* name_of(Category category) {
  return category == Category::task       ? "task"
         : category == Category::upload   ? "upload"
         : category == Category::download ? "download"
                                          : "copy";
}

/// Valid UTF-8 that no terminal or XML parser acts on: each byte of a malformed sequence or of a
/// control character becomes `\xNN`. A second pass changes nothing.
std::string printable(std::string_view bytes);

/// `units` / 10^`decimals` with that many decimals, whatever the locale. `units` is not negative.
std::string decimal(std::int64_t units, std::size_t decimals);

}  // namespace ceria::detail::trace
