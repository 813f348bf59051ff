#pragma once

#include "TaskManager/order/order.hpp"

#include <functional>
#include <vector>

/// Which tasks still use wrapped memory, as the program sees it. The order's lock is held.
namespace ceria::detail {

/// What keeps the program from taking a user of its memory to have ended: that user, or a node
/// that it stands for. Null if nothing does. A cancelled task hides the users before it, so a
/// hand-back must queue behind it. It counts as ended only if its root is below `caller`: then it
/// is sure not to wait for the caller.
Node* find_unended(Node& user, std::uint64_t caller);

inline bool is_tail(const Node& node) { return node.traits.task && node.traits.proxy; }

/// Whether this is a tail that has yet to leave its result or its mark, or a take that hides one.
bool is_about_to_combine(Node& user);

/// Bytes without a handle, and a task that they are still waiting for.
struct Unheld {
  Span span;
  Node* user;
};

/// Cuts what no handle holds of `span` where the result of `user_of` changes.
std::vector<Unheld> divide_unheld(Order::State& order, Span span, Loans::Lapsed lapsed,
                                  const std::function<Node*(Span)>& user_of);

}  // namespace ceria::detail
