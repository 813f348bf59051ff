#pragma once

#include "TaskManager/history/history.hpp"
#include "TaskManager/region/data_access.hpp"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <random>
#include <set>
#include <vector>

namespace ceria::detail {

/// A directed graph, and which of its vertices a path leads between.
class Precedence {
 public:
  explicit Precedence(std::size_t vertices)
      : words_(vertices / 64 + 1), next_(vertices), before_(vertices * words_) {}

  void link(std::size_t from, std::size_t to) { next_[from].push_back(to); }

  /// Finds the paths. False if there is a cycle.
  bool close() {
    std::vector<std::size_t> gates(next_.size());
    for (const std::vector<std::size_t>& targets : next_) {
      for (const std::size_t to : targets) {
        ++gates[to];
      }
    }
    std::vector<std::size_t> sorted;
    for (std::size_t vertex = 0; vertex < gates.size(); ++vertex) {
      if (gates[vertex] == 0) {
        sorted.push_back(vertex);
      }
    }
    for (std::size_t index = 0; index < sorted.size(); ++index) {
      const std::size_t from = sorted[index];
      for (const std::size_t to : next_[from]) {
        inherit(from, to);
        if (--gates[to] == 0) {
          sorted.push_back(to);
        }
      }
    }
    return sorted.size() == next_.size();
  }

  [[nodiscard]] bool precedes(std::size_t from, std::size_t to) const {
    return (before_[to * words_ + from / 64] >> from % 64 & 1) != 0;
  }

  /// Makes `to` follow `from`, and all that this is known to follow so far.
  void inherit(std::size_t from, std::size_t to) {
    const std::uint64_t* source = &before_[from * words_];
    std::uint64_t* target = &before_[to * words_];
    for (std::size_t word = 0; word < words_; ++word) {
      target[word] |= source[word];
    }
    target[from / 64] |= std::uint64_t{1} << from % 64;
  }

 private:
  std::size_t words_;
  std::vector<std::vector<std::size_t>> next_;
  std::vector<std::uint64_t> before_;  ///< a row of bits for each vertex
};

/// What one task does with data.
using Uses = std::vector<DataAccess>;

inline DataAccess reading(Region region) { return {region, nullptr, Role::in}; }
inline DataAccess writing(Region region) { return {region, nullptr, Role::inout}; }

/// For accesses of one span each.
inline bool conflict(const Uses& first, const Uses& second) {
  for (const DataAccess& one : first) {
    for (const DataAccess& other : second) {
      if ((writes(one) || writes(other)) && is_data(one) && is_data(other) &&
          span_of(one).overlaps(span_of(other))) {
        return true;
      }
    }
  }
  return false;
}

/// Several hundred tasks, in phases that are wide enough for joins, wide reads and tiles.
inline std::vector<Uses> random_tasks(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](std::size_t limit) -> std::size_t { return random() % limit; };
  const std::size_t size = seed % 3 == 0 ? 330 : 50 + below(70);
  const auto any_span = [&](std::size_t longest) {
    const std::size_t begin = below(size);
    return Span{begin, std::min(size, begin + 1 + below(longest))};
  };
  const auto wide_span = [&] { return Span{below(size / 10), size - below(size / 10)}; };

  std::vector<Uses> tasks;
  for (std::size_t phase = below(4); tasks.size() < 300 + size; phase += 1 + below(2)) {
    const Span wide = below(2) == 0 ? Span{0, size} : wide_span();
    const std::size_t count = phase % 4 == 0 ? wide.size() : 40 + below(80);
    for (std::size_t index = 0; index < count; ++index) {
      const Span slice{wide.begin + index, wide.begin + index + 1};
      Uses& task = tasks.emplace_back();
      task.push_back(phase % 4 == 0   ? writing(slice)
                     : phase % 4 == 1 ? reading(wide)
                     : phase % 4 == 2 ? reading(wide_span())
                     : below(4) == 0  ? writing(any_span(6))
                                      : reading(any_span(size)));
      if (below(100) == 0) {
        task.push_back(below(2) == 0 ? writing(any_span(3)) : reading(wide));
      }
      if (below(50) == 0) {
        task.push_back({Span{size, size + 8}, nullptr, Role::reduce});
      }
    }
  }
  return tasks;
}

/// Enters tasks into a history, and keeps its edges. Tasks and joins are numbered as they come.
class Ledger final : public JoinMaker<Vertex> {
 public:
  using Numbers = std::set<std::size_t>;

  /// Returns the number of the task.
  std::size_t enter(const Uses& uses, bool joinable = true) {
    const std::size_t number = vertices.size();
    const HistoryUser<Vertex> user = add_vertex(joinable);
    const auto depend = [&](const Vertex& earlier) { follows[number].insert(earlier.id - 1); };
    for (const DataAccess& access : uses) {
      for_each_span(access, [&](Span span) {
        history.add(span, writes(access), Place::host, user, depend, nullptr, this);
      });
    }
    follows[number].erase(number);
    return number;
  }

  /// Enters a task, and returns those that it follows directly.
  Numbers predecessors(const Uses& uses) { return follows[enter(uses)]; }

  HistoryUser<Vertex> join(const std::vector<HistoryUser<Vertex>>& members,
                           const Vertex* /*follower*/) override {
    const HistoryUser<Vertex> joined = add_vertex(true);
    for (const HistoryUser<Vertex>& member : members) {
      follows.back().insert(member.id - 1);
      joined_members.insert(member.id - 1);
    }
    return joined;
  }

  BasicHistory<Vertex> history;
  std::deque<Vertex> vertices;
  std::deque<Numbers> follows;
  Numbers joined_members;

 private:
  HistoryUser<Vertex> add_vertex(bool joinable) {
    follows.emplace_back();
    Vertex& vertex = vertices.emplace_back(Vertex{follows.size(), joinable});
    return {&vertex, vertex.id};
  }
};

}  // namespace ceria::detail
