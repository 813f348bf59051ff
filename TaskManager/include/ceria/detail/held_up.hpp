#pragma once

#include <ceria/completion.hpp>
#include <ceria/task_options.hpp>

#include <memory>
#include <span>
#include <vector>

/// For Ceria's own libraries.
namespace ceria::detail {

using SkipHandlers = std::vector<std::shared_ptr<const SkipHandler>>;

/// The `on_skip` handlers, which serve to tell tasks apart, of the tasks that cannot start before
/// the unfinished `completions`, all of one manager, are finished. This may visit every pending
/// task.
CERIA_API SkipHandlers held_up_by(std::span<const Completion* const> completions);

}  // namespace ceria::detail
