#include "TaskManager/api/core.hpp"
#include "TaskManager/order/draft.hpp"
#include "tests/runtime/support.hpp"

#include <oneapi/tbb/parallel_invoke.h>

// Programs that must end, and must not take quadratic time or room.
namespace ceria::test {
namespace {

void increment(Ints values) { ++values[0]; }

/// The edges and list entries that the pending tasks take.
std::size_t links(TaskManager& manager) {
  const auto order = manager.core().order.state.lock();
  std::size_t count = 0;
  for (const detail::Node* node : order->pool.live()) {
    count += node->successors.size();
  }
  order->history.for_each({0, UINTPTR_MAX},
                          [&](const auto& segment) { count += segment.readers.size(); });
  return count;
}

TEST(Progress, AReleaseOfMoreThanTheTaskDeclaredLeavesNoCycle) {
  TaskManager manager{cpu_only()};
  std::vector<int> values(2);
  const auto both = manager.wrap(values);
  Gate gate;
  manager.spawn(
      [&](Ints) {
        gate.pass();
        EXPECT_TRUE(fails(ErrorCode::deadlock, {"release"}, [&] { both.release(); }));
      },
      inout(both.slice(0, 1)));
  manager.spawn(increment, inout(both));
  gate.open();
  manager.wait();
  EXPECT_EQ(values[0], 1);
}

TEST(Progress, ABorrowThatCannotWaitSaysSo) {
  TaskManager manager{cpu_only()};
  std::vector<int> values(1);
  const auto other = manager.allocate<int>(1);
  {
    const auto view = other.write();
    const auto borrowed = manager.borrow(values);
    manager.spawn([](Ints, ConstInts) {}, inout(borrowed), in(other));
  }
  EXPECT_TRUE(fails(ErrorCode::deadlock, {"borrow", "still use"}, [&] { manager.wait(); }));
}

TEST(Progress, ABorrowInsideAReaderWaitsForTheReadingChildren) {
  TaskManager manager{cpu_only()};
  std::vector<int> values(1);
  std::atomic<bool> read{false};
  const auto slow_reader = [&](ConstInts) {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    read = true;
  };
  manager.spawn(
      [&](ConstInts) {
        {
          const auto borrowed = manager.borrow(values);
          manager.spawn(slow_reader, in(borrowed));
        }
        EXPECT_TRUE(read);
      },
      in(manager.wrap(values)));
  manager.wait();
}

TEST(Progress, AThreadThatHelpsWithATbbAlgorithmMayWait) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "the workers use no arena under ThreadSanitizer";
#endif
  TaskManager manager{cpu_only()};
  std::atomic<bool> ran{false};
  const auto until_ran = [&] {
    const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    while (!ran && std::chrono::steady_clock::now() < limit) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    EXPECT_TRUE(ran);
  };
  manager.spawn(
      [&] { tbb::parallel_invoke([&] { manager.spawn([&] { ran = true; }).wait(); }, until_ran); });
  manager.wait();
}

TEST(Progress, AStalledSubmitterGoesOnWhileUnrelatedTasksRun) {
  TaskManager manager{{.cpu_workers = 2, .devices = "none", .max_pending = 64}};
  const auto count = manager.allocate<int>(1);
  std::atomic<bool> submitted{false};
  manager.spawn(
      [&](Ints) {
        while (!submitted) {
          manager.spawn([] {}).wait();
          std::this_thread::sleep_for(std::chrono::milliseconds(20));
        }
      },
      inout(count));
  for (int turn = 0; turn < 66; ++turn) {
    manager.spawn(increment, inout(count));
  }
  submitted = true;
  EXPECT_EQ(count.read()[0], 66);
}

TEST(Progress, TheOverdraftStartsSmallAndCompounds) {
  const auto pending_after = [](std::int64_t seconds) {
    std::size_t pending = detail::tuning::max_pending;
    for (auto stalls = seconds * 1'000'000'000 / detail::tuning::stalled_submitter; stalls > 0;
         --stalls) {
      pending += detail::stall_allowance(pending);
    }
    return pending;
  };
  EXPECT_LT(pending_after(10) * sizeof(detail::Node), 70U << 20);
  EXPECT_GT(pending_after(180), 1'000'000U);
}

TEST(Progress, ChildrenThatFollowOnlyEachOtherNeedNoSearch) {
  TaskManager manager{cpu_only(1)};
  const auto total = manager.allocate<int>(1);
  const Task finished = manager.spawn([] {});
  finished.wait();
  for (int turn = 0; turn < 20; ++turn) {
    manager.spawn(
        [&](Ints) {
          const auto scratch = manager.allocate<int>(1);
          manager.spawn(increment, inout(scratch));
          manager.create_task([](ConstInts from, Ints to) { to[0] += from[0]; })
              .wait_for(finished)
              .spawn(in(scratch), inout(total));
        },
        inout(total));
  }
  EXPECT_EQ(total.read()[0], 20);
  EXPECT_EQ(manager.core().order.state.lock()->searches, 0U);
}

TEST(Progress, ACycleThroughASiblingIsStillRefused) {
  TaskManager manager{cpu_only()};
  const auto held = manager.allocate<int>(1);
  const auto outside = manager.allocate<int>(1);
  Gate gate;
  manager.spawn(
      [&](Ints) {
        gate.pass();
        const Task sibling = manager.spawn(increment, inout(outside));
        EXPECT_TRUE(fails(ErrorCode::deadlock, {"takes the place"}, [&] {
          manager.create_task(increment).wait_for(sibling).spawn(inout(held));
        }));
      },
      inout(held));
  manager.spawn([](Ints, Ints) {}, inout(held), inout(outside));
  gate.open();
  manager.wait();
}

TEST(Progress, SlicesAndWholeReadsTakeLinearRoom) {
  constexpr int count = 500;
  TaskManager manager{cpu_only()};
  const auto cells = manager.allocate<int>(count);
  std::atomic<int> right{0};
  {
    const auto view = cells.write();
    for (int round = 0; round < 3; ++round) {
      for (int turn = 0; turn < count; ++turn) {
        manager.spawn(
            [&right, round](ConstInts all) {
              right += std::count(all.begin(), all.end(), round) == count ? 1 : 0;
            },
            in(cells));
      }
      for (int turn = 0; turn < count; ++turn) {
        manager.spawn(increment, inout(cells.slice(turn, 1)));
      }
    }
    EXPECT_LT(links(manager), 60U * count);
  }
  manager.wait();
  EXPECT_EQ(right, 3 * count);
}

TEST(Progress, ASliceFollowsOnlyItsOwnWriterAfterWholeReads) {
  constexpr int count = 100;
  TaskManager manager{cpu_only()};
  const auto cells = manager.allocate<int>(count);
  std::atomic<int> readers{0};
  {
    const auto last = cells.slice(count - 1, 1).write();
    for (int turn = 0; turn < count; ++turn) {
      manager.spawn(increment, inout(cells.slice(turn, 1)));
    }
    for (int turn = 0; turn < count; ++turn) {
      manager.spawn([&](ConstInts all) { readers += all.back(); }, in(cells));
    }
    EXPECT_EQ(cells.slice(0, 1).read()[0], 1);
  }
  manager.spawn([&](ConstInts, Ints) { EXPECT_EQ(readers, count); }, in(cells), out(cells));
  manager.wait();
}

TEST(Progress, ATaskWithAViewRunsNoOtherChildOnItsStack) {
  TaskManager manager{cpu_only(1)};
  const auto cell = manager.allocate<int>(1);
  manager.spawn([&] {
    const auto view = cell.write();
    const Task awaited = manager.spawn([] {});
    manager.spawn([&] { EXPECT_EQ(cell.read()[0], 7); });
    awaited.wait();
    view[0] = 7;
  });
  EXPECT_NO_THROW(manager.wait());
}

TEST(Progress, AReplayInsideATaskOvertakesOneThatFollowsTheTask) {
  TaskManager manager{cpu_only()};
  const auto count = manager.allocate<int>(1);
  const Graph graph = manager.record([&] { manager.spawn(increment, inout(count)); });
  Gate gate;
  manager.spawn(
      [&](Ints) {
        gate.pass();
        graph.replay();
      },
      inout(count));
  graph.replay();
  gate.open();
  manager.wait();
  EXPECT_EQ(count.read()[0], 2);
}

TEST(Progress, ARecordedTaskCannotWaitForItsOwnGraph) {
  for (const std::size_t shared_elements : {0, 1}) {
    TaskManager manager{cpu_only()};
    int runs = 0;
    Graph graph;
    const auto replay_once = [&](Ints) {
      if (++runs == 1) {
        EXPECT_TRUE(fails(ErrorCode::deadlock, {"replay"}, [&] { graph.replay().wait(); }));
      }
    };
    const auto buffer = manager.allocate<int>(1).slice(0, shared_elements);
    graph = manager.record([&] { manager.spawn(replay_once, inout(buffer)); });
    graph.replay();
    manager.wait();
    EXPECT_GE(runs, 1);
  }
}

TEST(Progress, ADroppedGraphMayOwnABorrow) {
  TaskManager manager{cpu_only()};
  std::vector<int> values(1);
  auto borrowed = std::make_shared<Buffer<int>>(manager.borrow(values));
  const std::weak_ptr<Buffer<int>> watch = borrowed;
  Gate gate;
  manager
      .record([&] {
        const auto argument = inout(*borrowed);
        manager.spawn(
            [&gate, owned = std::move(borrowed)](Ints cells) {
              gate.pass();
              ++cells[0];
            },
            argument);
      })
      .replay(3);
  gate.open();
  manager.wait();
  EXPECT_TRUE(watch.expired());
  EXPECT_EQ(values[0], 3);
}

}  // namespace
}  // namespace ceria::test
