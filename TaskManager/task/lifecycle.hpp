#pragma once

#include "TaskManager/task/node.hpp"

/// A node's way from ready to done. `ending_job` says that the calling worker has nothing more
/// to do, so that a successor may run in its place.
namespace ceria::detail {

/// Whether the node is to run: false if it has failed or was cancelled. It cannot be cancelled
/// afterwards.
bool start(Node& node);

/// Records the node's failure, unless it has one, and logs it for `TaskManager::wait`.
void fail(Node& node, const FailurePtr& failure);

/// Fails the node as cancelled if it has not started.
bool cancel(Node& node);

/// Drops one hold. The last releases the node, spoils what a failed node was to write, and drops
/// one part.
void drop_hold(Node& node, bool ending_job = false);

/// Drops one part. The last makes the node done; it must not be touched afterwards.
void drop_part(Node& node, bool ending_job = false);

/// Adds a hold, unless the node has none left.
bool try_hold(Node& node);

/// Calls `step(node)` in this thread: now, or once the steps it is nested in have returned. Steps
/// that lead to more steps thus need a bounded stack.
void flatten(void (*step)(Node&), Node& node);

/// Has the waiter notified when the node is done. False if it is done already.
bool add_waiter(Node& node, Waiter& waiter);

/// Takes a waiter back. False if the node is done, and the waiter is notified after all.
bool remove_waiter(Node& node, Waiter& waiter);

}  // namespace ceria::detail
