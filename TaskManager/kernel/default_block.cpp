#include "TaskManager/kernel/default_block.hpp"

#include "TaskManager/base/scratch.hpp"

#include <algorithm>

namespace ceria::detail {
namespace {

using Extents = std::array<std::size_t, 3>;

constexpr Extents max_threads{1024, 1024, 64};
constexpr std::size_t warp = 32;

/// Fills a multiprocessor on every architecture, and leaves each thread all its registers.
constexpr std::size_t usual_block = 256;

/// At most `limit` threads for one dimension: whole warps that divide it, else any large divisor.
std::size_t threads_for(std::size_t extent, std::size_t limit) {
  if (extent <= limit) {
    return extent;
  }
  for (const std::size_t step : {warp, std::size_t{1}}) {
    const std::size_t shrink = step == warp ? 4 : 2;
    for (std::size_t size = limit / step * step; size * shrink >= limit; size -= step) {
      if (extent % size == 0) {
        return size;
      }
    }
  }
  return limit;
}

}  // namespace

Extents default_block(const Range& range, std::size_t max_size) {
  const std::size_t budget = std::min(usual_block, max_size);
  const std::size_t rows = std::min(range[1], budget) * std::min(range[2], budget);
  Extents block{};
  block[0] = threads_for(range[0], std::min(budget, std::max(warp, budget / rows)));
  block[1] = threads_for(range[1], budget / block[0]);
  block[2] = threads_for(range[2], std::min(max_threads[2], budget / (block[0] * block[1])));

  // A tall range needs tall blocks to stay within the grid's limits.
  const std::size_t y = divide_up(range[1], max_blocks[1]);
  const std::size_t z = divide_up(range[2], max_blocks[2]);
  if ((y > block[1] || z > block[2]) && z <= max_threads[2] && y <= max_size / z) {
    block = {threads_for(range[0], std::min(block[0], max_size / (y * z))), y, z};
  }
  return block;
}

}  // namespace ceria::detail
