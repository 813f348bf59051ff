#pragma once

#include "TaskManager/device/work.hpp"
#include "TaskManager/exec/context.hpp"

/// What makes a submission wrong on every processor. Each throws, naming the task.
namespace ceria::detail {

/// The buffers must be the manager's, and those that are written must not overlap others in part.
void check_buffers(const Work& work, std::span<const Argument> arguments, const Context& manager);

/// The last arguments stand for these variables, which are copies for one compiler and the
/// buffers themselves for another, so no other argument may tell the difference.
void check_symbols_apart(const Work& work, std::span<const std::string_view> symbols);

/// The range, the group, local memory, and the two sides of a copy.
void check_sizes(const Work& work);

/// For a task with `value_of` or `up_to`.
void check_late(const Work& work);

}  // namespace ceria::detail
