#include "TaskManager/trace/format.hpp"

#include <array>
#include <bit>

namespace ceria::detail::trace {
namespace {

/// Controls, marks that reorder or break a line, and what XML forbids.
bool is_unprintable(char32_t code) {
  const auto within = [&](char32_t first, char32_t last) { return code >= first && code <= last; };
  return code < 0x20 || within(0x7f, 0x9f) || within(0x2028, 0x202e) || within(0x2066, 0x2069) ||
         within(0xd800, 0xdfff) || within(0xfffe, 0xffff) || code > 0x10ffff;
}

/// The length of the printable character that `bytes` starts with, or 0.
std::size_t printable_length(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) {
    return is_unprintable(lead) ? 0 : 1;
  }
  if (length == 1 || length > 4 || length > bytes.size()) {
    return 0;
  }
  char32_t code = lead & (0x7fU >> length);
  for (const char next : bytes.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) {
      return 0;
    }
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<char32_t, 3> least{0x80, 0x800, 0x10000};
  return code < least.at(length - 2) || is_unprintable(code) ? 0 : length;
}

}  // namespace

std::string printable(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result;
  while (!bytes.empty()) {
    const std::size_t length = printable_length(bytes);
    if (length != 0) {
      result += bytes.substr(0, length);
    } else {
      const auto byte = static_cast<unsigned char>(bytes[0]);
      result += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
    }
    bytes.remove_prefix(length != 0 ? length : 1);
  }
  return result;
}

std::string decimal(std::int64_t units, std::size_t decimals) {
  std::string result = std::to_string(units);
  if (result.size() <= decimals) {
    result.insert(0, decimals + 1 - result.size(), '0');
  }
  if (decimals != 0) {
    result.insert(result.size() - decimals, 1, '.');
  }
  return result;
}

}  // namespace ceria::detail::trace
