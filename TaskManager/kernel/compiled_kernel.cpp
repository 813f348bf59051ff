#include "TaskManager/kernel/compiled_kernel.hpp"

#include "TaskManager/kernel/default_block.hpp"

#include <algorithm>
#include <bit>

namespace ceria::detail {

std::array<std::size_t, 3> CompiledKernel::choose_group(const Range& range) const {
  // What a GPU's driver would choose, and so what kernels with local arrays have room for.
  constexpr std::array<std::size_t, 3> usual{256, 256, 64};
  std::size_t items =
      std::min(usual[0], signature.max_group_size != 0 ? signature.max_group_size : SIZE_MAX);
  if (facts.gathers && language == Api::cuda && sees_groups) {
    return default_block(range, items);
  }
  std::array<std::size_t, 3> group{};
  if (facts.gathers && !sees_groups) {
    // A part of the range gets the same, or one that lacks only idle work-items. Two rows share
    // most of what a stencil reads, and are still long enough for a CPU's vectors.
    items = std::bit_floor(items);
    for (std::size_t d = 0; d < group.size(); ++d) {
      const std::size_t most = d == 0 && range.dimensions > 1 ? usual[0] / 2 : usual[d];
      group[d] =
          std::min({range.dimensions == 1 && d == 0 ? most : std::bit_ceil(range[d]), most, items});
      items /= group[d];
    }
    return group;
  }
  for (std::size_t d = 0; d < group.size(); ++d) {
    for (group[d] = std::min({range[d], items, usual[d]}); range[d] % group[d] != 0;) {
      --group[d];
    }
    items /= group[d];
  }
  return group;
}

}  // namespace ceria::detail
