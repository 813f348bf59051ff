#pragma once

#include <array>
#include <cstddef>
#include <sstream>
#include <string>
#include <string_view>

// Reading PTX, which NVIDIA's compilers make of both CUDA and OpenCL C.
namespace ceria::detail {

/// The numbers after a directive such as ".maxntid 128, 1, 1"; zeros if there is none.
inline std::array<std::size_t, 3> read_extents(std::string_view head, std::string_view directive) {
  const std::size_t at = head.find(directive);
  if (at == std::string_view::npos) {
    return {};
  }
  std::array<std::size_t, 3> extents{1, 1, 1};
  std::istringstream numbers(std::string(head.substr(at + directive.size())));
  char separator = ',';
  for (std::size_t d = 0; d < extents.size() && separator == ','; ++d) {
    separator = '\0';
    numbers >> extents[d] >> separator;
  }
  return extents;
}

/// The group size that a kernel requires; zeros if there is none, or if `code` is not PTX.
inline std::array<std::size_t, 3> required_group_in_ptx(std::string_view code,
                                                        const std::string& kernel) {
  const std::size_t start = code.find(".entry " + kernel + "(");
  if (start == std::string_view::npos) {
    return {};
  }
  return read_extents(code.substr(start, code.find('{', start) - start), ".reqntid");
}

}  // namespace ceria::detail
