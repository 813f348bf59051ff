#pragma once

#include <ceria/ceria.hpp>

#include <algorithm>
#include <bit>

namespace examples {

/// The largest power of two, up to `wanted`, that the kernel's processors take as a group's size.
inline std::size_t group_for(const ceria::Kernel& kernel, ceria::Target target,
                             std::size_t wanted) {
  return std::bit_floor(std::min(wanted, kernel.max_group_size(target)));
}

/// A kernel, and the size of group that it was compiled for.
struct GroupKernel {
  ceria::Kernel kernel;
  std::size_t group = 0;
};

/// For a kernel that `needs` its group's size as `macro`. The limit is known only once it is
/// compiled, so this compiles it again for as long as the size is too large.
inline GroupKernel fit_group(const ceria::Kernel& kernel, const char* macro, ceria::Target target,
                             std::size_t wanted) {
  while (true) {
    const ceria::Kernel sized = kernel.with({{macro, static_cast<int>(wanted)}});
    const std::size_t allowed = group_for(sized, target, wanted);
    if (allowed == wanted) {
      return {sized, wanted};
    }
    wanted = allowed;
  }
}

}  // namespace examples
