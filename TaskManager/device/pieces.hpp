#pragma once

#include "TaskManager/device/work.hpp"

#include <cstddef>
#include <cstdint>

/// What a part of a split task looks like to its kernel.
namespace ceria::detail {

/// Indices of a range's last dimension.
struct Window {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
  friend bool operator==(Window, Window) = default;
};

inline std::size_t last_extent(const Range& range) { return range[range.dimensions - 1]; }
inline Window whole_window(const Work& work) { return {0, last_extent(work.range)}; }

inline Range range_of(const Work& work, Window window) {
  Range range = work.range;
  range.extent[range.dimensions - 1] = window.size();
  return range;
}

/// Whether it is one of the `piece_*` arguments.
inline bool is_piece_value(const Argument& argument) { return argument.role >= Role::piece_size; }

/// Checks a split task's buffers, and gives it the `cut` that they declare.
void check_split(Work& work);

/// Whether one of a kernel's `devices` would make a native call, which always has its own pieces.
bool calls_natively(const Work& work);

/// The range and an argument as the piece `window` sees them: those of the whole task, unless each
/// piece is a problem of its own. Its part of a buffer then includes the halos. A task with `up_to`
/// is never cut, and its window ends at the count once the host knows that.
Range range_seen(const Work& work, Window window);
Argument argument_seen(const Work& work, std::size_t index, Window window);

/// The bytes of a buffer that the piece `window` may touch. The region may refer to `pattern`.
Region region_of(const Work& work, std::size_t index, Window window, Pattern& pattern);

/// The device memory that `indices` of a task need at most, and its largest single part.
struct Footprint {
  std::size_t bytes = 0;
  std::size_t largest = 0;
};
Footprint footprint_of(const Work& work, std::size_t indices);

/// The bytes of a value, a `Param` or a `piece_*` argument as `wanted`, which may be left in
/// `cell`.
const void* value_of(const Work& work, const Argument& argument, Window window,
                     const ParamValues& params, const Type& wanted, std::uint64_t& cell);

}  // namespace ceria::detail
