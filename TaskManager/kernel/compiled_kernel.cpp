#include "TaskManager/kernel/compiled_kernel.hpp"

#include <algorithm>

namespace ceria::detail {

std::array<std::size_t, 3> CompiledKernel::choose_group(const Range& range) const {
  // What a GPU's driver would choose, and so what kernels with local arrays have room for.
  constexpr std::array<std::size_t, 3> usual{256, 256, 64};
  std::size_t items =
      std::min(usual[0], signature.max_group_size != 0 ? signature.max_group_size : SIZE_MAX);
  std::array<std::size_t, 3> group{};
  for (std::size_t d = 0; d < group.size(); ++d) {
    for (group[d] = std::min({range[d], items, usual[d]}); range[d] % group[d] != 0;) {
      --group[d];
    }
    items /= group[d];
  }
  return group;
}

}  // namespace ceria::detail
