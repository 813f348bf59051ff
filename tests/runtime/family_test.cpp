// What children mean for their parent's reductions and for its failure.

#include "tests/runtime/support.hpp"

namespace ceria::test {
namespace {

/// Submits a binary tree of tasks that each add 1.
Task grow_tree(TaskManager& manager, const Buffer<int>& total, int depth, bool waits) {
  const auto body = [&manager, total, depth, waits](Ints part) {
    ++part[0];
    for (int child = 0; child < 2 && depth > 1; ++child) {
      if (const Task task = grow_tree(manager, total, depth - 1, waits); waits) {
        task.wait();
      }
    }
  };
  return manager.spawn(body, reduce(total, sum));
}

TEST(Family, ChildrenReduceInTheirParentsPlace) {
  for (const int workers : {1, 3}) {
    for (const bool waits : {false, true}) {
      TaskManager manager{cpu_only(workers)};
      const auto total = manager.allocate<int>(1);
      grow_tree(manager, total, 7, waits);
      EXPECT_EQ(total.read()[0], 127);
    }
  }
}

TEST(Family, TheyFollowTheEarlierUsersOfWhatIsReduced) {
  TaskManager manager{cpu_only(3)};
  const auto total = manager.allocate<int>(1);
  const auto steps = [&] {
    manager.spawn(
        [](Ints value) {
          std::this_thread::sleep_for(std::chrono::milliseconds(5));
          value[0] *= 10;
        },
        inout(total));
    manager.spawn(
        [&](Ints part) {
          part[0] = 1;
          manager.spawn([](Ints value) { value[0] += 2; }, inout(total));
          grow_tree(manager, total, 2, false).wait();
        },
        reduce(total, sum));
  };
  steps();
  steps();
  EXPECT_EQ(total.read()[0], 66);
  manager.record(steps).replay(3);
  EXPECT_EQ(total.read()[0], 66666);
}

TEST(Family, AReplayedParentMayAlsoReadWhatItReduces) {
  TaskManager manager{cpu_only()};
  const auto total = manager.allocate<int>(1);
  const auto body = [&](ConstInts /*before*/, Ints part) {
    part[0] = 1;
    grow_tree(manager, total, 1, false).wait();
  };
  manager.record([&] { manager.spawn(body, in(total), reduce(total, sum)); }).replay(4);
  EXPECT_EQ(total.read()[0], 8);
}

struct FailingChild : testing::Test {
  Task spawn_child() {
    return manager.spawn([](Ints) { throw Boom(); }, inout(cells.slice(0, 1)));
  }

  TaskManager manager{cpu_only()};
  Buffer<int> cells = manager.allocate<int>(2);
};

TEST_F(FailingChild, FailsTheParentWhosePlaceItTook) {
  const Task parent = manager.spawn(
      [&](Ints values) {
        values[1] = 5;
        manager.spawn([&](Ints) { spawn_child(); }, inout(cells.slice(0, 1)));
      },
      inout(cells));
  bool ran = false;
  const Task later = manager.create_task([&] { ran = true; }).wait_for(parent).spawn();
  EXPECT_THROW(parent.wait(), Boom);
  EXPECT_THROW(later.wait(), Boom);
  EXPECT_FALSE(ran);
  EXPECT_EQ(cells.slice(1, 1).read()[0], 5);
  EXPECT_NO_THROW(manager.wait());
}

TEST_F(FailingChild, FailsTheReplayOfItsParent) {
  const Graph graph =
      manager.record([&] { manager.spawn([&](Ints) { spawn_child(); }, out(cells)); });
  EXPECT_THROW(graph.replay(3).wait(), Boom);
}

TEST_F(FailingChild, DoesNotFailAParentThatHasDealtWithIt) {
  const auto mend = [&] {
    EXPECT_THROW(spawn_child().wait(), Boom);
    manager.fill(cells, 1).wait();
  };
  EXPECT_NO_THROW(manager.spawn([&](Ints) { mend(); }, inout(cells)).wait());
  EXPECT_NO_THROW(manager.spawn([&](Ints) { manager.spawn(mend).wait(); }, inout(cells)).wait());
}

TEST(Family, AReplayedParentDoesNotFailOfWhatAnotherChildHasHeard) {
  TaskManager manager{cpu_only(2)};
  const auto cells = manager.allocate<int>(2);
  const auto listen = [&](Ints, const Buffer<const int>& spoiled) {
    EXPECT_THROW(static_cast<void>(spoiled.read()), std::range_error);
  };
  const auto parent = [&](Ints) {
    manager.spawn([](Ints) { throw std::range_error("child"); }, out(cells.slice(0, 1)));
    manager.spawn(listen, out(cells.slice(1, 1)), lazy_in(cells.slice(0, 1)));
  };
  const Graph graph = manager.record([&] { manager.spawn(parent, out(cells)); });
  EXPECT_NO_THROW(graph.replay().wait());
}

TEST_F(FailingChild, DoesNotFailAParentThatOnlySubmittedOrCancelledIt) {
  EXPECT_NO_THROW(manager.spawn([&] { spawn_child(); }).wait());
  EXPECT_THROW(manager.wait(), Boom);

  Gate gate;
  const auto cancel_one = [&](Ints) {
    manager.spawn([&](Ints) { gate.pass(); }, out(cells));
    EXPECT_TRUE(spawn_child().cancel());
    gate.open();
  };
  EXPECT_NO_THROW(manager.spawn(cancel_one, out(cells)).wait());
}

TEST(Family, AChildOfAReductionThatWouldWaitForASleepersViewIsRefused) {
  TaskManager manager{cpu_only()};
  const auto total = manager.allocate<int>(1);
  const auto result = manager.allocate<int>(1);
  const auto view = total.write();
  manager.spawn(
      [&](Ints, Ints) {
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
        manager.fill(total, 1);
      },
      reduce(total, Reduction::sum), out(result));
  try {
    static_cast<void>(result.read());
    ADD_FAILURE() << "the view's own thread waited for it";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::deadlock);
  }
}

}  // namespace
}  // namespace ceria::test
