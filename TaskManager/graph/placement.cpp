#include "TaskManager/graph/placement.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/graph/batch.hpp"

#include <numeric>
#include <optional>

namespace ceria::detail {

Choice choice_for(Node& task) {
  if (!task.may_use_device()) {
    return {};
  }
  if (task.kind == Kind::fill) {
    return {.follows = true};
  }
  const auto [device, certain, light] = task.core->scheduler.preference(task);
  if (device != nullptr && certain && can_batch(task, *device)) {
    return {device};
  }
  return {nullptr, certain, light};
}

std::vector<Accelerator*> place_tasks(std::span<Node* const> tasks, std::span<const Choice> choices,
                                      std::span<const Edge> data_edges) {
  const auto task_of = [&](std::size_t index) {
    return tasks[index]->kind == Kind::tail ? index - 1 : index;
  };
  // Followers that share data with each other form a group, which its leader stands for.
  std::vector<std::size_t> leaders(tasks.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](std::size_t index) {
    while (leaders[index] != index) {
      index = leaders[index] = leaders[leaders[index]];
    }
    return index;
  };
  for (const Edge& edge : data_edges) {
    const std::size_t from = task_of(edge.from);
    const std::size_t to = task_of(edge.to);
    if (choices[from].follows && choices[to].follows) {
      const std::size_t leader = leader_of(to);
      leaders[leader_of(from)] = leader;
    }
  }

  std::vector<std::optional<Accelerator*>> around(tasks.size());
  const auto meet = [&](std::size_t follower, std::size_t other) {
    if (choices[follower].follows && !choices[other].follows) {
      std::optional<Accelerator*>& common = around[leader_of(follower)];
      common = !common || *common == choices[other].device ? choices[other].device : nullptr;
    }
  };
  for (const Edge& edge : data_edges) {
    meet(task_of(edge.from), task_of(edge.to));
    meet(task_of(edge.to), task_of(edge.from));
  }

  std::vector<Accelerator*> devices(tasks.size());
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    const std::size_t task = task_of(index);
    Accelerator* device = around[leader_of(task)].value_or(choices[task].device);
    devices[index] = device != nullptr && can_batch(*tasks[task], *device) ? device : nullptr;
  }
  return devices;
}

}  // namespace ceria::detail
