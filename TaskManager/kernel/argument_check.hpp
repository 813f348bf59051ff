#pragma once

#include "TaskManager/kernel/implementations.hpp"

#include <ceria/detail/argument.hpp>

#include <cstddef>
#include <span>

namespace ceria::detail {

/// Throws `invalid_argument`, naming the parameter, unless the arguments suit this variant.
/// `extent` is the range's last dimension: the most that a `piece_*` argument can be.
void check_arguments(const Variant& variant, std::span<const Argument> arguments,
                     std::size_t extent);

/// The same for every implementation of a kernel.
inline void check_arguments(const Implementations& kernel, std::span<const Argument> arguments,
                            std::size_t extent) {
  for (const Variant* variant : kernel.distinct) {
    check_arguments(*variant, arguments, extent);
  }
}

/// Whether the argument has a parameter of its own: CUDA's dynamic shared memory has none, and
/// neither has the count of `up_to`, which is the last.
inline bool has_parameter(const Argument& argument, Side side) {
  return (argument.role != Role::local || side != Side::cuda) && argument.late != Late::count;
}

}  // namespace ceria::detail
