#include "Gpu/cuda/grid.hpp"

#include "TaskManager/base/scratch.hpp"

#include <ceria/error.hpp>

#include <string>

namespace ceria::detail::cuda {

Grid make_grid(const Signature& kernel, const Range& range, const std::optional<Range>& group) {
  std::array<std::size_t, 3> block = group ? group->extent : kernel.required_group;
  if (block[0] == 0) {
    block = default_block(range, kernel.max_group_size);
  }
  Grid grid;
  for (std::size_t d = 0; d < 3; ++d) {
    const std::size_t blocks = divide_up(range[d], block[d]);
    if (blocks > max_blocks[d]) {
      throw Error(ErrorCode::limit_exceeded,
                  kernel.name + ": a range of " + std::to_string(range[d]) + " in " + "xyz"[d] +
                      " needs " + std::to_string(blocks) + " blocks of " +
                      std::to_string(block[d]) + ", but CUDA allows " +
                      std::to_string(max_blocks[d]) +
                      "; use a larger group_size or several smaller ranges");
    }
    grid.blocks[d] = static_cast<unsigned>(blocks);
    grid.threads[d] = static_cast<unsigned>(block[d]);
  }
  return grid;
}

}  // namespace ceria::detail::cuda
