#pragma once

#include "TaskManager/support/signal.hpp"
#include "TaskManager/task/node.hpp"

namespace ceria::detail {

/// Throws if the calling thread must not wait for `core` at all. `call` names the public call.
void check_may_wait(const Core& core, const char* call);

/// Waits for `signal`, which `target` sets when it is done, or when it opens if it is a view.
/// A worker runs its task's children meanwhile, or has another thread take its place. Throws
/// `deadlock` if `target` waits for the caller; the signal may then still be set later.
void await_signal(Node& target, Signal& signal, const char* call);

/// Waits until a node that the caller has a reference to is done.
void await_done(Node& node, const char* call);

}  // namespace ceria::detail
