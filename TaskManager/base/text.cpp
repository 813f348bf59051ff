#include "TaskManager/base/text.hpp"

#include <array>

namespace ceria::detail {

std::string comma_list(const std::vector<std::string>& items) {
  std::string result;
  for (const std::string& item : items) {
    result += (result.empty() ? "" : ", ") + item;
  }
  return result;
}

std::string size_text(std::size_t bytes) {
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
  if (bytes < 1024) {
    return text(bytes, " bytes");
  }
  std::size_t unit = 0;
  std::size_t scale = 1024;
  for (; unit + 1 < units.size() && bytes / scale >= 1024; ++unit) {
    scale *= 1024;
  }
  const std::size_t tenths = bytes % scale * 10 / scale;
  return text(bytes / scale, tenths != 0 ? text(".", tenths) : "", " ", units[unit], " (", bytes,
              " bytes)");
}

std::string range_text(const Range& range) {
  std::string result = text(range[0]);
  for (unsigned dimension = 1; dimension < range.dimensions; ++dimension) {
    result += text(" x ", range[dimension]);
  }
  return result;
}

std::string device_text(const DeviceInfo& device) {
  return text(device.id, " (", device.name, ")");
}

std::string hex_text(std::span<const unsigned char> bytes) {
  std::string result;
  for (const unsigned char byte : bytes) {
    result += {hex_digits[byte / 16], hex_digits[byte % 16]};
  }
  return result;
}

std::string folded(std::string_view setting) {
  std::string result;
  for (const char letter : setting) {
    if (letter >= 'A' && letter <= 'Z') {
      result += static_cast<char>(letter - 'A' + 'a');
    } else if (std::string_view(" \t\r\n").find(letter) == std::string_view::npos) {
      result += letter;
    }
  }
  return result;
}

}  // namespace ceria::detail
