#include "tests/runtime/support.hpp"

namespace ceria::test {
namespace {

void mix(ConstInts from, Ints to, int salt) { to[0] = (to[0] * 31 + from[0] + salt) % 100003; }

TEST(Replay, GivesWhatSubmittingAgainWould) {
  TaskManager manager{cpu_only(4)};
  const auto run = [&](bool replayed) {
    const auto cells = manager.allocate<int>(9);
    const auto round = [&] {
      for (int index = 0; index < 24; ++index) {
        manager.spawn(mix, in(cells.slice(index * 5 % 8, 1)),
                      inout(cells.slice((index * 5 + 1 + index % 3) % 8, 1)), index);
      }
      manager.spawn([](ConstInts all, Ints total) { total[0] = all[3] % 7; }, in(cells.slice(0, 8)),
                    reduce(cells.slice(8, 1), sum));
    };
    const Graph graph = manager.record(round);
    EXPECT_EQ(graph.size(), 25U);
    EXPECT_EQ(contents(cells), std::vector<int>(9));
    for (const int count : {1, 0, 200}) {
      for (int turn = 0; turn < (replayed ? 1 : count); ++turn) {
        replayed ? static_cast<void>(graph.replay(count)) : round();
      }
      cells.write()[2] += 1;
    }
    return contents(cells);
  };
  EXPECT_EQ(run(true), run(false));
}

TEST(Replay, DoesNotFailWithWhatARefusedTaskWasToWaitFor) {
  TaskManager manager{cpu_only()};
  const auto cells = manager.allocate<int>(2);
  const Task failed = manager.spawn([] { throw Boom(); });
  EXPECT_THROW(failed.wait(), Boom);
  const Graph graph = manager.record([&] {
    auto refused = manager.create_task([](ConstInts, Ints) {}).wait_for(failed);
    EXPECT_THROW(refused.spawn(in(cells), out(cells.slice(0, 1))), Error);
    manager.fill(cells, 1);
  });
  EXPECT_NO_THROW(graph.replay().wait());
}

TEST(Replay, OfManyBuffersIsFollowedByLaterTasks) {
  TaskManager manager{cpu_only()};
  std::vector<Buffer<int>> cells;
  Gate gate;
  const Graph graph = manager.record([&] {
    for (int index = 0; index < 100; ++index) {
      manager.spawn([&](Ints cell) { gate.pass(), ++cell[0]; },
                    inout(cells.emplace_back(manager.allocate<int>(1))));
    }
  });
  graph.replay(2);
  const Task later = manager.spawn([](Ints cell) { cell[0] *= 10; }, inout(cells.back()));
  EXPECT_NE(manager.describe_pending().find("waits for replay"), std::string::npos);
  gate.open();
  graph.replay();
  EXPECT_EQ(cells.back().read()[0], 21);
}

TEST(Replay, ReadsParamsAtEachCall) {
  TaskManager manager{cpu_only()};
  const auto total = manager.allocate<int>(1);
  Param<double> amount{1};
  const Kernel add = manager.register_task("add", [](Ints value, int more) { value[0] += more; });
  Gate gate;
  manager.spawn([&](Ints) { gate.pass(); }, inout(total));
  const Graph graph = manager.record([&] { manager.spawn(add, inout(total), amount); });
  const Graph twice = manager.record([&] { graph.replay(2); });
  graph.replay(3);
  amount.set(10);
  graph.replay(2);
  amount.set(100);
  twice.replay(2);
  amount.set(0.5);
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, {"0.5"}, [&] { graph.replay(); }));
  gate.open();
  EXPECT_EQ(total.read()[0], 423);
}

TEST(Replay, KeepsItsBuffersAndRunsWithoutItsHandle) {
  TaskManager manager{cpu_only()};
  int last = 0;
  manager
      .record([&] {
        manager.spawn([&](Ints count) { last = ++count[0]; }, inout(manager.allocate<int>(1)));
      })
      .replay(1000);
  manager.wait();
  EXPECT_EQ(last, 1000);
}

TEST(Replay, SkipsRoundByRound) {
  TaskManager manager{cpu_only()};
  int round = 0;
  int followers = 0;
  const Graph graph = manager.record([&] {
    const Task first = manager.spawn([&] {
      if (++round == 3) {
        throw Boom();
      }
    });
    manager.create_task([&] { ++followers; }).wait_for(first).spawn();
  });
  EXPECT_THROW(graph.replay(5).wait(), Boom);
  EXPECT_EQ(round, 5);
  EXPECT_EQ(followers, 4);
  EXPECT_NO_THROW(manager.wait());
}

TEST(Replay, ANestedHandleStandsForAllItsTasks) {
  TaskManager manager{cpu_only()};
  std::atomic<int> slow_runs{0};
  const Graph inner = manager.record([&] {
    manager.spawn([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      if (++slow_runs == 2) {
        throw Boom();
      }
    });
    manager.spawn([] {});
  });
  std::vector<int> seen;
  const Graph outer = manager.record([&] {
    manager.create_task([&] { seen.push_back(slow_runs); }).wait_for(inner.replay()).spawn();
  });
  EXPECT_EQ(outer.size(), 3U);
  EXPECT_THROW(outer.replay(3).wait(), Boom);
  EXPECT_EQ(seen, (std::vector{1, 3}));
}

TEST(Replay, AFailedTaskOutsideSkipsOnlyWhatNeedsIt) {
  TaskManager manager{cpu_only()};
  const auto skipped = manager.allocate<int>(1);
  const auto free = manager.allocate<int>(1);
  Gate gate;
  const Task outside = manager.spawn([&] {
    gate.pass();
    throw Boom();
  });
  const Graph graph = manager.record([&] {
    manager.create_task([](Ints) { ADD_FAILURE(); }).wait_for(outside).spawn(out(skipped));
    manager.spawn([](ConstInts) { ADD_FAILURE(); }, in(skipped));
    manager.spawn([](Ints count) { ++count[0]; }, inout(free));
  });
  const Task replay = graph.replay(2);
  EXPECT_THROW((gate.open(), replay.wait()), Boom);
  EXPECT_THROW(manager.record([&] { graph.replay(); }).replay().wait(), Boom);
  EXPECT_EQ(free.read()[0], 3);
  EXPECT_THROW(contents(skipped), Boom);
}

TEST(Replay, RecordsTheCallingThreadOnly) {
  TaskManager manager{cpu_only()};
  std::atomic<int> ran{0};
  const Graph graph =
      manager.record([&] { std::jthread([&] { manager.spawn([&] { ++ran; }).wait(); }).join(); });
  graph.replay(5).wait();
  EXPECT_EQ(ran, 1);
}

TEST(Replay, ExportsNamesToDotAsText) {
  TaskManager manager{cpu_only()};
  const auto buffer = manager.allocate<int>(1);
  const Graph graph = manager.record([&] {
    manager.create_task([](Ints) {}).name("a\"];\\N&lt;\n").spawn(out(buffer));
    manager.fill(buffer, 0);
  });
  EXPECT_EQ(graph.to_dot(),
            "digraph ceria {\n  t0 [label=\"a\\\"];\\\\N&amp;lt; \"];\n  t1 [label=\"fill\"];\n  "
            "t0 -> t1;\n}\n");
}

TEST(Replay, ATaskThatSetsItsParamIsRefused) {
  TaskManager manager{cpu_only()};
  Param<int> step{1};
  const auto total = manager.allocate<int>(1);
  const auto add = [](Ints sum_so_far, int amount) { sum_so_far[0] += amount; };
  const Graph changes = manager.record([&] {
    manager.spawn(add, inout(total), step);
    manager.spawn([&](ConstInts) { step.set(5); }, in(total));
  });
  EXPECT_TRUE(
      fails(ErrorCode::invalid_state, {"Param::set", "buffer"}, [&] { changes.replay(2).wait(); }));
  EXPECT_EQ(step.get(), 1);

  // Before a replay of its own, or after another's, is a moment that the task knows.
  const Graph adds = manager.record([&] { manager.spawn(add, inout(total), step); });
  adds.replay();
  const auto drive = [&](Ints) {
    for (const int amount : {10, 100}) {
      step.set(amount);
      adds.replay();
    }
  };
  manager.spawn(drive, inout(total));
  EXPECT_EQ(total.read()[0], 113);
}

TEST(Replay, ATaskAfterARecordedReplayFollowsOnlyWhatItMust) {
  TaskManager manager{cpu_only()};
  const auto cells = manager.allocate<int>(2);
  Gate gate;
  const Graph inner = manager.record([&] {
    manager.spawn([&](Ints) { gate.pass(); }, out(cells.slice(0, 1)));
    manager.spawn([](Ints cell) { cell[0] = 7; }, out(cells.slice(1, 1)));
  });
  const Graph outer = manager.record([&] {
    inner.replay();
    manager.spawn([&](ConstInts) { gate.open(); }, in(cells.slice(1, 1)));
  });
  const Task replay = outer.replay();
  EXPECT_TRUE(comes_true([&] { return replay.done(); }));
  gate.open();
}

TEST(Replay, ACallableThatGraphsShareNeverRunsTwiceAtOnce) {
  TaskManager manager{cpu_only(4)};
  std::atomic<int> inside{0};
  std::atomic<int> overlaps{0};
  std::atomic<int> calls{0};
  const Graph inner = manager.record([&] {
    manager.spawn([&] {
      overlaps += inside++;
      if (calls++ % 1024 < 8) {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
      }
      --inside;
    });
  });
  const Graph outer = manager.record([&] {
    inner.replay(8);
    inner.replay(20000);
    inner.replay(20000);
  });
  outer.replay(2);
  inner.replay(8);
  manager.wait();
  EXPECT_EQ(calls, 2 * 40008 + 8);
  EXPECT_EQ(overlaps, 0);
}

}  // namespace
}  // namespace ceria::test
