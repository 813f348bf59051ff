#pragma once

#include "TaskManager/support/clock.hpp"
#include "TaskManager/task/order.hpp"
#include "TaskManager/trace/tracer.hpp"

/// What the runtime tells a tracer about its nodes.
namespace ceria::detail::trace {

/// The number of the task that `node` is, or is a piece of.
std::uint64_t number_of(Node& node);

/// Records what a node follows. It has its id, and is not yet in any history.
void note_admission(Tracer& tracer, Admission& admission, Node& node, const Admission::Parts& parts,
                    bool as_reader);

/// Records work on `node` in the calling thread's row, from `begin` until now.
void note_call(Tracer& tracer, Node& node, std::int64_t begin);

/// Calls `work`, which must not end the node, and records it if there is a tracer.
template <class Work>
void call(Tracer* tracer, Node& node, Work work) {
  if (tracer == nullptr) [[likely]] {
    work();
  } else {
    const std::int64_t begin = now();
    work();
    note_call(*tracer, node, begin);
  }
}

}  // namespace ceria::detail::trace
