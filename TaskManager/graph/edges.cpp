#include "TaskManager/graph/edges.hpp"

#include "TaskManager/data/history.hpp"

namespace ceria::detail {

std::vector<Edge> find_edges(std::span<Node* const> steps) {
  // Two rounds through a history, in which the steps stand for both of their runs.
  History history;
  std::vector<Edge> edges;
  for (std::uint32_t index = 0; index < steps.size(); ++index) {
    steps[index]->id = index + 1;
  }
  for (const bool second : {false, true}) {
    for (std::uint32_t to = 0; to < steps.size(); ++to) {
      Node& step = *steps[to];
      const auto depend = [&](const Node& earlier) {
        const auto from = static_cast<std::uint32_t>(earlier.id - 1);
        if (from != to && (from > to) == second) {
          edges.push_back({from, to, second});
        }
      };
      const bool anywhere = step.may_use_device() || step.details.work.combinable;
      const auto place = anywhere ? History::Place::anywhere : History::Place::host;
      for (Argument& argument : step.arguments) {
        if (is_data(argument)) {
          const auto found =
              history.add(span_of(argument), writes(argument), place, {&step, step.id}, depend);
          argument.reuse = second ? argument.reuse : found.reuse;
          step.lane = step.lane == Job::any_lane ? found.lane : step.lane;
        }
      }
    }
  }
  for (Node* step : steps) {
    step->id = 0;
  }
  std::sort(edges.begin(), edges.end());
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

}  // namespace ceria::detail
