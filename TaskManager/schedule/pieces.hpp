#pragma once

#include "TaskManager/kernel/implementations.hpp"
#include "TaskManager/task/node.hpp"

#include <cstddef>
#include <cstdint>

/// What a part of a split task looks like to its kernel.
namespace ceria::detail {

inline std::size_t last_extent(const Range& range) { return range[range.dimensions - 1]; }

/// The indices that a task, or a piece of one, covers.
inline Window window_of(const Node& node) {
  return node.details.origin != nullptr ? node.details.window
                                        : Window{0, last_extent(node.details.work.range)};
}

inline Range range_of(const Node& whole, Window window) {
  Range range = whole.details.work.range;
  range.extent[range.dimensions - 1] = window.size();
  return range;
}

/// Checks a split task's buffers, gives each its stride, and trims each to what pieces can reach.
void check_split(Node& node);

/// An argument of the whole task as the piece `window` gets it, halos included.
Argument piece_of(const Argument& argument, Window window);

/// The device memory that `indices` of a task need at most, and its largest single part.
struct Footprint {
  std::size_t bytes = 0;
  std::size_t largest = 0;
};
Footprint footprint_of(const Node& whole, std::size_t indices);

/// The bytes of a value or `piece_*` argument as `wanted`, which may be left in `cell`.
const void* value_of(const Node& whole, const Argument& argument, Window window, const Type& wanted,
                     std::uint64_t& cell);

}  // namespace ceria::detail
