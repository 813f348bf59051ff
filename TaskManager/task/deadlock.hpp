#pragma once

#include "TaskManager/task/order.hpp"

#include <span>

/// Searches of the unfinished nodes. The caller holds the order's lock.
namespace ceria::detail {

/// Whether one of `targets` cannot be done, or a view cannot open, before one of `blockers` is.
bool holds_up(const Order& order, std::span<Node* const> blockers, std::span<Node* const> targets);

/// Sets `Node::open_family` on a task, if there is one, and on its ancestors.
void mark_open_family(Node* task);

/// The tasks that the sleeper's thread is running for `core`, and the views it has open.
std::vector<Node*> held_by(const Core& core, const Order::Sleeper& sleeper);

}  // namespace ceria::detail
