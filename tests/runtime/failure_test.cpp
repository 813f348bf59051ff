#include "tests/runtime/support.hpp"

namespace ceria::test {
namespace {

void spoil(Ints /*values*/) { throw Boom(); }

TEST(Failure, SkipsDependantsAndRunsTheRest) {
  TaskManager manager{cpu_only()};
  const auto first = manager.allocate<int>(4);
  const auto second = manager.allocate<int>(4);
  std::atomic<int> dependants{0};
  std::atomic<int> others{0};
  const Task thrower = manager.spawn(spoil, out(first));
  const Task reader = manager.spawn([&](ConstInts, Ints) { ++dependants; }, in(first), out(second));
  manager.spawn([&](ConstInts) { ++dependants; }, in(second));
  manager.create_task([&] { ++dependants; }).wait_for(thrower).spawn();
  for (int turn = 0; turn < 100; ++turn) {
    manager.spawn([&] { ++others; });
  }
  EXPECT_THROW(manager.wait(), Boom);
  EXPECT_EQ(dependants, 0);
  EXPECT_EQ(others, 100);
  EXPECT_NO_THROW(manager.wait());
  EXPECT_THROW(reader.wait(), Boom);
  EXPECT_THROW(contents(second), Boom);
}

TEST(Failure, SpoilsOnlyItsBytesUntilTheyAreOverwritten) {
  TaskManager manager{cpu_only()};
  const auto buffer = manager.allocate<int>(6);
  EXPECT_THROW(manager.spawn(spoil, inout(buffer.slice(2, 2))).wait(), Boom);
  EXPECT_EQ(contents(buffer.slice(0, 2)), (std::vector{0, 0}));
  manager.fill(buffer.slice(2, 1), 3);
  EXPECT_THROW(static_cast<void>(buffer.write()), Boom);
  manager.fill(buffer.slice(3, 1), 4);
  EXPECT_EQ(contents(buffer), (std::vector{0, 0, 3, 4, 0, 0}));
  EXPECT_NO_THROW(manager.wait());
}

TEST(Failure, AFailedReaderSpoilsNothing) {
  TaskManager manager{cpu_only()};
  const auto buffer = manager.allocate<int>(1);
  manager.spawn([](ConstInts) { throw Boom(); }, in(buffer));
  manager.spawn([](Ints value) { ++value[0]; }, inout(buffer));
  EXPECT_EQ(buffer.read()[0], 1);
  EXPECT_THROW(manager.wait(), Boom);
}

TEST(Failure, EachWaitReportsTheEarliestUnseenOne) {
  TaskManager manager{cpu_only()};
  Gate gate;
  manager.spawn([&] { gate.pass(), throw Boom("first"); });
  EXPECT_THROW(manager.spawn([] { throw Boom("seen"); }).wait(), Boom);
  manager.spawn([&] { gate.open(), throw Boom("second"); });
  for (const std::string expected : {"first", "second"}) {
    try {
      manager.wait();
      ADD_FAILURE();
    } catch (const Boom& error) {
      EXPECT_EQ(error.what(), expected);
    }
  }
  EXPECT_NO_THROW(manager.wait());
}

TEST(Failure, WaitHandsMemoryBackUnmarked) {
  TaskManager manager{cpu_only()};
  std::vector<int> values(2);
  const auto buffer = manager.wrap(values);
  manager.spawn(spoil, inout(buffer));
  EXPECT_THROW(manager.wait(), Boom);
  values = {1, 2};
  EXPECT_EQ(contents(buffer), values);
  manager.spawn(spoil, inout(buffer));
  EXPECT_THROW(buffer.release(), Boom);
  EXPECT_NO_THROW(contents(buffer));
}

TEST(Failure, ALongChainIsSkippedWithoutRecursion) {
  TaskManager manager{{.cpu_workers = 1, .devices = "none", .max_pending = 200000}};
  const auto buffer = manager.allocate<int>(1);
  Gate gate;
  manager.spawn([&](Ints) { gate.pass(), throw Boom(); }, out(buffer));
  for (int turn = 0; turn < 30000; ++turn) {
    manager.spawn([](Ints) {}, reduce(buffer, sum));
  }
  gate.open();
  EXPECT_THROW(contents(buffer), Boom);
}

TEST(Failure, ALoopReportsOneException) {
  TaskManager manager{cpu_only(4)};
  manager.iterate([](Block) { throw Boom(); }, 100000);
  EXPECT_THROW(manager.wait(), Boom);
  EXPECT_NO_THROW(manager.wait());
}

TEST(Cancel, StopsOnlyWhatHasNotStarted) {
  TaskManager manager{cpu_only()};
  const auto buffer = manager.allocate<int>(1);
  const auto total = manager.allocate<int>(1);
  Gate gate;
  bool ran = false;
  const Task running = manager.spawn([&](Ints) { gate.pass(); }, out(buffer));
  const Task reducing =
      manager.spawn([&](ConstInts, Ints) { ran = true; }, in(buffer), reduce(total, sum));
  const Task waiting = manager.spawn([&](Ints) { ran = true; }, inout(buffer));
  gate.await_arrivals(1);
  EXPECT_FALSE(running.cancel());
  EXPECT_TRUE(waiting.cancel());
  EXPECT_TRUE(reducing.cancel());
  EXPECT_TRUE(fails(ErrorCode::cancelled, {}, [&] { waiting.wait(); }));
  gate.open();
  EXPECT_TRUE(fails(ErrorCode::cancelled, {}, [&] { contents(buffer); }));
  EXPECT_TRUE(fails(ErrorCode::cancelled, {}, [&] { contents(total); }));
  EXPECT_NO_THROW(manager.wait());
  EXPECT_FALSE(ran);
}

TEST(Borrow, WaitsWhileAnExceptionUnwinds) {
  TaskManager manager{cpu_only()};
  std::vector<int> values(1);
  const auto leave = [&] {
    const Buffer<int> borrowed = manager.borrow(values);
    manager.spawn(
        [](Ints value) {
          std::this_thread::sleep_for(std::chrono::milliseconds(20));
          value[0] = 1;
        },
        out(borrowed));
    throw Boom();
  };
  EXPECT_THROW(leave(), Boom);
  EXPECT_EQ(values[0], 1);
}

TEST(Deadlock, WaitsThatCouldNeverReturnThrow) {
  TaskManager manager{cpu_only()};
  const auto buffer = manager.allocate<int>(1);
  constexpr ErrorCode deadlock = ErrorCode::deadlock;
  EXPECT_TRUE(fails(deadlock, {"TaskManager::wait"},
                    [&] { manager.spawn([&] { manager.wait(); }).wait(); }));
  EXPECT_TRUE(fails(deadlock, {"record"},
                    [&] { static_cast<void>(manager.record([&] { manager.wait(); })); }));
  EXPECT_TRUE(fails(deadlock, {"record"},
                    [&] { static_cast<void>(manager.record([&] { contents(buffer); })); }));
  {
    Gate gate;
    Task self;
    self = manager.spawn([&] { gate.pass(), self.wait(); });
    gate.open();
    EXPECT_TRUE(fails(deadlock, {"itself"}, [&] { self.wait(); }));
  }
  {
    Gate gate;
    Task parent;
    parent = manager.spawn([&] { gate.pass(), manager.spawn([&] { parent.wait(); }).wait(); });
    gate.open();
    EXPECT_TRUE(fails(deadlock, {"ancestor"}, [&] { parent.wait(); }));
  }
  {
    const auto view = buffer.read();
    const Task later = manager.create_task([] {}).wait_for(manager.fill(buffer, 1)).spawn();
    EXPECT_TRUE(fails(deadlock, {"view"}, [&] { later.wait(); }));
    EXPECT_TRUE(fails(deadlock, {"view"}, [&] { manager.wait(); }));
    EXPECT_TRUE(fails(deadlock, {"view"}, [&] { static_cast<void>(buffer.write()); }));
  }
  EXPECT_NO_THROW(manager.wait());
  EXPECT_EQ(buffer.read()[0], 1);
}

TEST(Deadlock, TwoThreadsThatWantEachOthersViews) {
  TaskManager manager{cpu_only()};
  const std::array buffers{manager.allocate<int>(1), manager.allocate<int>(1)};
  Gate gate;
  std::atomic<int> refused{0};
  {
    const auto cross = [&](int own) {
      const auto held = buffers.at(own).write();
      gate.pass();
      refused +=
          fails(ErrorCode::deadlock, {}, [&] { static_cast<void>(buffers.at(1 - own).write()); })
              ? 1
              : 0;
    };
    const std::jthread first(cross, 0);
    const std::jthread second(cross, 1);
    gate.await_arrivals(2);
    gate.open();
  }
  EXPECT_EQ(refused, 1);
}

}  // namespace
}  // namespace ceria::test
