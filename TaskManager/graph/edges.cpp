#include "TaskManager/graph/edges.hpp"

#include "TaskManager/history/history.hpp"

#include <deque>

namespace ceria::detail {
namespace {

/// Two rounds of the steps go through a history. What the second has to follow, every round has.
class Rehearsal final : public JoinMaker<Vertex> {
 public:
  explicit Rehearsal(std::size_t steps) : steps_(steps) {}

  /// A step, or a join after the steps, in one of the rounds.
  HistoryUser<Vertex> add(std::size_t index, bool may_be_joined) {
    Vertex& vertex =
        vertices_.emplace_back(Vertex{1 + 2 * index + (second ? 1 : 0), may_be_joined});
    return {&vertex, vertex.id};
  }

  void link(const Vertex& earlier, const Vertex& later) {
    const auto from = static_cast<std::uint32_t>((earlier.id - 1) / 2);
    const auto to = static_cast<std::uint32_t>((later.id - 1) / 2);
    const bool back = second && earlier.id % 2 == 1;
    // A step follows its own last run in any case, and so all that that followed.
    const bool implied =
        to < steps_ && (!second || (from < steps_ && (back ? from <= to : from == to)));
    if (!implied && (edges_.empty() || edges_.back() != Edge{from, to, back})) {
      edges_.push_back({from, to, back});
    }
  }

  HistoryUser<Vertex> join(const std::vector<HistoryUser<Vertex>>& members,
                           const Vertex* /*follower*/) override {
    const HistoryUser<Vertex> joined = add(steps_ + joins_++, true);
    for (const HistoryUser<Vertex>& member : members) {
      if (member.current()) {
        link(*member.node, *joined.node);
      }
    }
    return joined;
  }

  /// Leaves out the joins that lead from nothing or to nothing: they would not keep in step.
  void finish(Wiring& wiring) {
    std::ranges::sort(edges_);
    edges_.erase(std::unique(edges_.begin(), edges_.end()), edges_.end());
    std::vector<std::uint8_t> ends;
    const auto is_idle = [&](std::uint32_t index) {
      return index >= steps_ && ends[index - steps_] != 3;
    };
    do {
      ends.assign(joins_, 0);
      for (const Edge& edge : edges_) {
        for (const auto& [index, end] : {std::pair(edge.from, 1), std::pair(edge.to, 2)}) {
          if (index >= steps_) {
            ends[index - steps_] |= end;
          }
        }
      }
    } while (std::erase_if(edges_,
                           [&](const Edge& e) { return is_idle(e.from) || is_idle(e.to); }) != 0);
    std::vector<std::uint32_t> numbers(joins_);
    for (std::size_t index = 0; index < joins_; ++index) {
      numbers[index] = static_cast<std::uint32_t>(steps_ + wiring.joins);
      wiring.joins += ends[index] == 3 ? 1 : 0;
    }
    for (Edge& edge : edges_) {
      for (std::uint32_t* index : {&edge.from, &edge.to}) {
        *index = *index < steps_ ? *index : numbers[*index - steps_];
      }
    }
    wiring.edges = std::move(edges_);
  }

  bool second = false;

 private:
  const std::size_t steps_;
  std::size_t joins_ = 0;
  std::deque<Vertex> vertices_;
  std::vector<Edge> edges_;
};

}  // namespace

Wiring find_edges(std::span<const DataUse> steps, bool note_reuse) {
  Wiring wiring{.edges = {}, .lanes = std::vector<std::uint16_t>(steps.size(), Job::any_lane)};
  Rehearsal rehearsal(steps.size());
  BasicHistory<Vertex> history;
  for (const bool second : {false, true}) {
    rehearsal.second = second;
    for (std::size_t index = 0; index < steps.size(); ++index) {
      const DataUse& step = steps[index];
      // A tail must be able to tell its own task from the others that it follows.
      const bool reduces = std::ranges::count(step.accesses, Role::reduce, &DataAccess::role) != 0;
      const HistoryUser<Vertex> user = rehearsal.add(index, !reduces);
      const auto depend = [&](const Vertex& earlier) { rehearsal.link(earlier, *user.node); };
      for (const Span callable : step.callables) {
        history.add(callable, true, Place::neither, user, depend);
      }
      for (DataAccess& access : step.accesses) {
        for_each_span(access, [&](Span span) {
          const auto found =
              history.add(span, writes(access), step.anywhere ? Place::anywhere : Place::host, user,
                          depend, nullptr, &rehearsal);
          if (note_reuse && !second && !step.shared) {
            access.reuse = found.reuse;
          }
          std::uint16_t& lane = wiring.lanes[index];
          lane = lane == Job::any_lane ? found.lane : lane;
        });
      }
    }
  }
  rehearsal.finish(wiring);
  return wiring;
}

}  // namespace ceria::detail
