#include "precedence.hpp"

#include <gtest/gtest.h>

namespace ceria::detail {
namespace {

using Numbers = Ledger::Numbers;

TEST(HistoryLayer, AReaderFollowsTheLastWriterOfEachByte) {
  Ledger ledger;
  const std::size_t whole = ledger.enter({writing(Span{0, 100})});
  const std::size_t middle = ledger.enter({writing(Span{40, 60})});
  EXPECT_EQ(ledger.predecessors({reading(Span{0, 40})}), Numbers{whole});
  EXPECT_EQ(ledger.predecessors({reading(Span{45, 50})}), Numbers{middle});
  EXPECT_EQ(ledger.predecessors({reading(Span{59, 61})}), (Numbers{whole, middle}));
  EXPECT_EQ(ledger.predecessors({reading(Span{100, 200})}), Numbers{});
}

TEST(HistoryLayer, AWriterFollowsTheReadersAndThenHidesThem) {
  Ledger ledger;
  const std::size_t left = ledger.enter({reading(Span{0, 60})});
  const std::size_t right = ledger.enter({reading(Span{40, 100})});
  const std::size_t writer = ledger.enter({writing(Span{50, 70})});
  EXPECT_EQ(ledger.follows[right], Numbers{});
  EXPECT_EQ(ledger.follows[writer], (Numbers{left, right}));
  EXPECT_EQ(ledger.predecessors({writing(Span{50, 70})}), Numbers{writer});
  EXPECT_EQ(ledger.predecessors({writing(Span{0, 40})}), Numbers{left});
}

TEST(HistoryLayer, RecycledMembersAndErasedBytesHaveNoFollowers) {
  Ledger ledger;
  const std::size_t recycled = ledger.enter({writing(Span{0, 10})});
  const std::size_t kept = ledger.enter({writing(Span{10, 30})});
  ledger.vertices[recycled].id = 1000;
  ledger.history.erase({10, 20});
  EXPECT_EQ(ledger.predecessors({writing(Span{0, 20})}), Numbers{});
  EXPECT_EQ(ledger.predecessors({writing(Span{20, 30})}), Numbers{kept});
}

TEST(HistoryLayer, LateReadersOfManySlicesFollowOneJoin) {
  Ledger ledger;
  for (std::size_t slice = 0; slice < 100; ++slice) {
    ledger.enter({writing(Span{slice, slice + 1})});
  }
  for (std::size_t reader = 0; reader < tuning::wide_readers; ++reader) {
    ledger.enter({reading(Span{0, 100})});
  }
  const Numbers join = ledger.predecessors({reading(Span{0, 100})});
  ASSERT_EQ(join.size(), 1U);
  EXPECT_EQ(ledger.follows[*join.begin()].size(), 100U);
  EXPECT_EQ(ledger.predecessors({reading(Span{0, 100})}), join);
  EXPECT_EQ(ledger.predecessors({reading(Span{7, 8})}), Numbers{7});
}

TEST(HistoryLayer, WritersOfSlicesFollowOneJoinOfTheReadersThatAllowIt) {
  Ledger ledger;
  const std::size_t apart = ledger.enter({reading(Span{0, 100})}, false);
  for (std::size_t reader = 0; reader < 100; ++reader) {
    ledger.enter({reading(Span{0, 100})});
  }
  const Numbers first = ledger.predecessors({writing(Span{0, 1})});
  EXPECT_EQ(first.size(), 2U);
  EXPECT_TRUE(first.contains(apart));
  EXPECT_EQ(ledger.joined_members.size(), 100U);
  EXPECT_EQ(ledger.predecessors({writing(Span{50, 51})}), first);
}

TEST(HistoryLayer, ReuseCountsTheUsesBetweenTwoOnTheHost) {
  BasicHistory<Vertex> history;
  Vertex vertex{1};
  const auto reuse = [&](Place place) {
    return history.add({0, 8}, true, place, {&vertex, vertex.id}, [](Vertex&) {}).reuse;
  };
  EXPECT_EQ(reuse(Place::anywhere), 1);
  EXPECT_EQ(reuse(Place::anywhere), 2);
  reuse(Place::neither);
  EXPECT_EQ(reuse(Place::anywhere), 3);
  reuse(Place::host);
  EXPECT_EQ(reuse(Place::anywhere), 3);  // as in the streak before
  reuse(Place::host);
  EXPECT_EQ(reuse(Place::anywhere), 1);
}

class RandomHistory : public testing::TestWithParam<unsigned> {};

TEST_P(RandomHistory, OrdersExactlyWhatConflicts) {
  const std::vector<Uses> tasks = random_tasks(GetParam());
  Ledger ledger;
  std::vector<std::size_t> numbers;
  Precedence model(tasks.size());
  for (std::size_t later = 0; later < tasks.size(); ++later) {
    numbers.push_back(ledger.enter(tasks[later], later % 17 != 0));
    for (std::size_t earlier = later; earlier-- > 0;) {
      if (!model.precedes(earlier, later) && conflict(tasks[earlier], tasks[later])) {
        model.inherit(earlier, later);
      }
    }
  }
  EXPECT_FALSE(ledger.joined_members.empty());

  Precedence found(ledger.follows.size());
  for (std::size_t later = 0; later < ledger.follows.size(); ++later) {
    for (const std::size_t earlier : ledger.follows[later]) {
      found.link(earlier, later);
    }
  }
  ASSERT_TRUE(found.close());
  for (std::size_t later = 0; later < tasks.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      ASSERT_EQ(found.precedes(numbers[earlier], numbers[later]), model.precedes(earlier, later))
          << "tasks " << earlier << " and " << later;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomHistory, testing::Range(0U, 12U));

}  // namespace
}  // namespace ceria::detail
