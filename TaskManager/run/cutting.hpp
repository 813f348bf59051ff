#pragma once

#include "TaskManager/device/processors.hpp"
#include "TaskManager/device/work.hpp"

namespace ceria::detail {

/// Decides whether a task without `piece_*` arguments may be cut, and which bytes then go with each
/// piece. That is so only if every one of its `devices` gives the result of the whole that way. One
/// that asks for no `split` is cut where a device needs that, or might gain by it.
///
/// `recorded` has the arguments of a task that is being recorded.
void plan_cut(Work& work, Target target, const Processors& processors,
              std::span<const Argument> recorded);

}  // namespace ceria::detail
