#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <string_view>

namespace ceria::detail {

struct Utf8Sequence {
  char32_t point = 0;  ///< may be a surrogate, or beyond Unicode
  std::size_t length = 0;
};

/// What `bytes`, which is not empty, starts with. The length is 0 if that is malformed or overlong.
inline Utf8Sequence leading_utf8(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) {
    return {lead, 1};
  }
  if (length == 1 || lead > 0xf4 || length > bytes.size()) {
    return {};
  }
  char32_t point = lead & (0x7fU >> length);
  for (const char next : bytes.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) {
      return {};
    }
    point = point << 6U | (next & 0x3f);
  }
  constexpr std::array<char32_t, 3> least{0x80, 0x800, 0x10000};
  return point < least.at(length - 2) ? Utf8Sequence{} : Utf8Sequence{point, length};
}

}  // namespace ceria::detail
