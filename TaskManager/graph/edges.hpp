#pragma once

#include "TaskManager/task/node.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace ceria::detail {

/// One step of a repeated sequence must follow another.
struct Edge {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  bool back = false;    ///< `from` belongs to the round before
  bool strict = false;  ///< a `wait_for`: `from` must be done, and not have failed

  friend auto operator<=>(const Edge&, const Edge&) = default;
};

/// The edges that the steps' data calls for, within a round and from one round to the next.
/// Sets each step's lane, and its arguments' reuse within one round.
std::vector<Edge> find_edges(std::span<Node* const> steps);

}  // namespace ceria::detail
