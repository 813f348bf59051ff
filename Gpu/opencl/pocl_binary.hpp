#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace ceria::detail::opencl {

/// Whether a binary is PoCL's and holds an empty file of code, which can abort the process that
/// loads it. PoCL packs the files of its own cache into a binary, and may find one empty while
/// another process builds the same program. Each is a path and a content, after their lengths.
inline bool has_empty_pocl_file(std::string_view binary) {
  constexpr std::size_t word = sizeof(std::uint32_t);
  constexpr std::size_t longest_path = 1024;
  if (!binary.starts_with("poclbin")) {
    return false;
  }
  for (auto at = binary.find('/', word); at != std::string_view::npos;
       at = binary.find('/', at + 1)) {
    std::uint32_t length = 0;
    std::memcpy(&length, binary.data() + at - word, word);
    if (length < 2 || length > longest_path || at + length + word > binary.size()) {
      continue;
    }
    const std::string_view path = binary.substr(at, length);
    if ((path.ends_with(".bc") || path.ends_with(".so")) &&
        binary.substr(at + length, word).find_first_not_of('\0') == std::string_view::npos) {
      return true;
    }
  }
  return false;
}

}  // namespace ceria::detail::opencl
