#include "TaskManager/graph/edges.hpp"

#include "precedence.hpp"

#include <gtest/gtest.h>

namespace ceria::detail {
namespace {

Wiring wiring_of(std::vector<Uses>& steps) {
  std::vector<DataUse> uses;
  uses.reserve(steps.size());
  for (Uses& step : steps) {
    uses.push_back({step, true});
  }
  return find_edges(uses, true);
}

/// Unrolls three rounds, in which each step and join also follows its own last run.
void check_rounds(const std::vector<Uses>& steps, const Wiring& wiring) {
  constexpr std::size_t rounds = 3;
  const std::size_t width = steps.size() + wiring.joins;
  const auto run = [&](std::size_t round, std::size_t step) { return round * width + step; };
  const auto fed_by = [&](const Edge& edge, std::size_t round) {
    return run(round + (edge.back ? 1 : 0), edge.to);
  };
  Precedence order(rounds * width);
  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::size_t step = 0; round != 0 && step < width; ++step) {
      order.link(run(round - 1, step), run(round, step));
    }
    for (const Edge& edge : wiring.edges) {
      ASSERT_LT(std::max(edge.from, edge.to), width);
      if (!edge.back || round + 1 < rounds) {
        order.link(run(round, edge.from), fed_by(edge, round));
      }
    }
  }
  ASSERT_TRUE(order.close()) << "a cycle";

  for (std::size_t later = 0; later < steps.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      const bool conflicts = conflict(steps[earlier], steps[later]);
      for (std::size_t round = 0; conflicts && round < rounds; ++round) {
        ASSERT_TRUE(order.precedes(run(round, earlier), run(round, later)) &&
                    (round == 0 || order.precedes(run(round - 1, later), run(round, earlier))))
            << "steps " << earlier << " and " << later << " in round " << round;
      }
    }
  }

  // A gate counts the edges of one run, so none may be passed again before that run has started.
  for (const Edge& edge : wiring.edges) {
    for (std::size_t round = 0; round + 1 < rounds; ++round) {
      ASSERT_TRUE(order.precedes(fed_by(edge, round), run(round + 1, edge.from)))
          << edge.from << " may overtake " << edge.to << (edge.back ? " of the next round" : "")
          << "; joins begin at " << steps.size();
    }
  }
}

TEST(FindEdges, APairThatConflictsGetsAnEdgeEachWay) {
  std::vector<Uses> steps{{writing(Span{0, 8})}, {reading(Span{4, 12})}, {reading(Span{8, 16})}};
  const Wiring wiring = wiring_of(steps);
  EXPECT_EQ(wiring.edges, (std::vector<Edge>{{0, 1, false}, {1, 0, true}}));
  EXPECT_EQ(wiring.joins, 0U);
}

TEST(FindEdges, DataThatIsOnlyReadNeedsNoEdgesAndNoJoins) {
  std::vector<Uses> steps(100, {reading(Span{0, 100})});
  for (std::size_t slice = 0; slice < 100; ++slice) {
    steps.push_back({reading(Span{slice, slice + 1})});
  }
  const Wiring wiring = wiring_of(steps);
  EXPECT_TRUE(wiring.edges.empty());
  EXPECT_EQ(wiring.joins, 0U);
}

TEST(FindEdges, WritersOfSlicesAndReadersOfTheWholeNeedFewEdgesEach) {
  for (const std::size_t count : {100U, 400U}) {
    // The round begins with the writers, the readers, or amid either.
    for (const std::size_t start : {std::size_t{0}, count / 2, count, count + count / 2}) {
      SCOPED_TRACE(testing::Message() << count << " of each, from " << start);
      std::vector<Uses> steps;
      for (std::size_t index = 0; index < 2 * count; ++index) {
        const std::size_t slice = (start + index) % (2 * count);
        steps.push_back(
            {slice < count ? writing(Span{slice, slice + 1}) : reading(Span{0, count})});
      }
      const Wiring wiring = wiring_of(steps);
      // The first few readers have an edge from each writer, and one back.
      EXPECT_LE(wiring.edges.size(), (2 * tuning::wide_readers + 8) * count);
      check_rounds(steps, wiring);
    }
  }
}

class RandomSequence : public testing::TestWithParam<unsigned> {};

TEST_P(RandomSequence, KeepsItsOrderFromRoundToRound) {
  std::vector<Uses> steps = random_tasks(GetParam());
  const Wiring wiring = wiring_of(steps);
  EXPECT_NE(wiring.joins, 0U);
  check_rounds(steps, wiring);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomSequence, testing::Range(0U, 18U));

}  // namespace
}  // namespace ceria::detail
