#pragma once

#include <ceria/device_info.hpp>
#include <ceria/range.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace ceria::detail {

/// Joins strings and integers, whatever the locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::string result;
  const auto append = [&]<class Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part>) {
      result += std::to_string(part);
    } else {
      result += part;
    }
  };
  (append(parts), ...);
  return result;
}

/// "a, b, c".
std::string comma_list(const std::vector<std::string>& items);

/// "12 bytes" or "1.5 MiB (1572864 bytes)".
std::string size_text(std::size_t bytes);

/// "16" or "16 x 8".
std::string range_text(const Range& range);

/// "cuda:0 (NVIDIA H200)".
std::string device_text(const DeviceInfo& device);

inline constexpr std::string_view hex_digits = "0123456789abcdef";

/// Two digits for each byte.
std::string hex_text(std::span<const unsigned char> bytes);

/// Lower case, without white space: how settings are compared.
std::string folded(std::string_view setting);

}  // namespace ceria::detail
