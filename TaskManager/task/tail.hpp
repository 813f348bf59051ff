#pragma once

#include "TaskManager/task/node.hpp"

#include <ceria/buffer.hpp>

#include <span>
#include <vector>

/// A task works on copies of what it reduces into, and its *tail* combines them into the buffers.
/// A tail's arguments are those buffers, its *targets*; then, if it is `combinable`, a buffer for
/// each copy that a device may keep.
namespace ceria::detail {

/// Makes `origin` combinable and returns the buffers for its copies, if a device could keep them.
std::vector<Memory> allocate_copies(Node& origin);

/// Makes a blank node the tail of `origin`: it combines the reductions, and shares the failure.
void prepare_tail(Node& tail, Node& origin, std::span<const Memory> copies);

inline std::span<const Argument> targets_of(const Node& tail) {
  return {tail.arguments.data(), tail.details.reductions};
}
inline std::span<const Argument> copies_of(const Node& tail) {
  return {tail.arguments.data() + tail.details.reductions,
          tail.details.work.combinable ? tail.details.reductions : 0};
}

/// Whether `device` is able to combine the reductions of a task that runs whole there.
bool can_combine(const Node& origin, const Accelerator& device);

/// Whether it also should: it holds the targets, so their next user is likely to be there too.
bool should_combine(const Node& origin, const Accelerator& device);

}  // namespace ceria::detail
