#pragma once

#include "TaskManager/graph/edges.hpp"

#include <span>
#include <vector>

namespace ceria::detail {

/// Where a recorded task would run if it were judged alone.
struct Choice {
  Accelerator* device = nullptr;  ///< set if it should be part of a batch there
  bool certain = true;            ///< false while a cost is still to be measured
  bool follows = false;           ///< it takes less time than leaving a batch would

  friend bool operator==(const Choice&, const Choice&) = default;
};

Choice choice_for(Node& task);

/// The device of each task's batch, or null. A tail goes with its task. Followers join a device if
/// all the other tasks that they share data with are there.
std::vector<Accelerator*> place_tasks(std::span<Node* const> tasks, std::span<const Choice> choices,
                                      std::span<const Edge> data_edges);

}  // namespace ceria::detail
