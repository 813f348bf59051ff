#include "TaskManager/run/tiles.hpp"

#include "TaskManager/base/scratch.hpp"
#include "TaskManager/base/tuning.hpp"
#include "TaskManager/kernel/reduction.hpp"

namespace ceria::detail {

bool has_costly_copy(const Work& work) {
  return std::ranges::any_of(work.arguments, [](const Argument& argument) {
    return argument.role == Role::reduce && bytes_of(argument) > tuning::costly_copy;
  });
}

std::optional<Range> tile_of(const Work& work, Window window) {
  if (!work.reduces || work.worker_kernel() != nullptr || (!work.takes_block && !work.split) ||
      std::ranges::none_of(work.arguments, is_exact)) {
    return std::nullopt;
  }
  Range tile = work.count() != nullptr ? range_of(work, window) : work.range;
  const std::size_t count = std::max<std::size_t>(tile.count(), 1);
  std::size_t items = std::bit_floor(std::max<std::size_t>(
      has_costly_copy(work) ? count / tuning::costly_summed_parts
                            : std::min(count / tuning::summed_parts, tuning::largest_summed_part),
      1));
  const std::size_t last = tile.dimensions - 1;
  for (std::size_t dimension = 0; dimension <= last; ++dimension) {
    std::size_t& extent = tile.extent.at(dimension);
    extent = std::max<std::size_t>(
        dimension < last && is_called_by_piece(work) ? extent : std::min(extent, items), 1);
    items /= extent;
  }
  const std::size_t step =
      is_called_by_piece(work) ? work.granule : work.group().value_or(Range{})[last];
  tile.extent.at(last) = round_up(tile[last], step);
  return tile;
}

}  // namespace ceria::detail
