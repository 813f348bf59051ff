#include "TaskManager/trace/timeline.hpp"

#include <algorithm>
#include <unordered_map>

namespace ceria::detail::trace {
namespace {

std::vector<Dependency> sorted_topologically(std::vector<Dependency> edges) {
  std::sort(edges.begin(), edges.end());
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  std::unordered_map<std::uint64_t, std::size_t> unsorted_inputs;
  for (const Dependency& edge : edges) {
    ++unsorted_inputs[edge.to];
  }
  std::vector<Dependency> sorted;
  sorted.reserve(edges.size());
  std::copy_if(edges.begin(), edges.end(), std::back_inserter(sorted),
               [&](const Dependency& edge) { return !unsorted_inputs.contains(edge.from); });
  for (std::size_t index = 0; index < sorted.size(); ++index) {
    if (const std::uint64_t task = sorted[index].to; --unsorted_inputs[task] == 0) {
      for (auto edge = std::lower_bound(edges.begin(), edges.end(), Dependency{task, 0});
           edge != edges.end() && edge->from == task; ++edge) {
        sorted.push_back(*edge);
      }
    }
  }
  return sorted;
}

}  // namespace

std::vector<Dependency> flatten_relations(const std::vector<Relation>& relations) {
  // Far from the numbers of tasks, and still exact in a double.
  std::uint64_t unused = 1'000'000'000'000'000;
  std::unordered_map<std::uint64_t, std::uint64_t> starts;  // the end has the next number
  std::vector<Dependency> edges;
  for (const Relation& relation : relations) {
    if (relation.kind != Relation::Kind::precedes &&
        starts.try_emplace(relation.first, unused).second) {
      edges.push_back({unused, relation.first});
      edges.push_back({relation.first, unused + 1});
      unused += 2;
    }
  }
  const auto start = [&](std::uint64_t task) {
    return starts.contains(task) ? starts[task] : task;
  };
  const auto end = [&](std::uint64_t task) {
    return starts.contains(task) ? starts[task] + 1 : task;
  };
  for (const auto& [first, second, kind] : relations) {
    if (kind == Relation::Kind::precedes) {
      edges.push_back({end(first), start(second)});
    } else if (kind == Relation::Kind::opens) {
      edges.push_back({start(first), start(second)});
    } else {
      edges.push_back({end(second), end(first)});
    }
  }
  return sorted_topologically(std::move(edges));
}

}  // namespace ceria::detail::trace
