#pragma once

#include "TaskManager/base/signal.hpp"
#include "TaskManager/order/order.hpp"

/// `call` names the public call that waits.
namespace ceria::detail {

/// Throws if the calling thread must not wait for this manager at all.
void check_may_wait(const Context& manager, const char* call);

/// Waits for `signal`, which `target` sets when it is done, or when it opens if it is a view.
/// A worker runs its task's children meanwhile, or has another thread take its place. Throws
/// `deadlock` if `target` waits for the caller; the signal may then still be set later.
/// So it may after an exception from `Interruptible::poll`.
void await_signal(Order& order, Node& target, Signal& signal, const char* call);

/// Waits until a node of the order, which the caller has a reference to, is done.
void await_done(Order& order, Node& node, const char* call);
/// The same for each handle that is not empty.
void await_each(Order& order, std::span<const Task> tasks, const char* call);

}  // namespace ceria::detail
