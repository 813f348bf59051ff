// When the program's own memory is handed back.

#include "tests/devices/cells.hpp"

#include <sched.h>

namespace ceria::test {
namespace {

using Wrapped = Cells;
INSTANTIATE_TEST_SUITE_P(On, Wrapped, each_device, device_name);

// Refilling one vector stands for freeing it and getting the same address again.
TEST_P(Wrapped, EachRoundOfALoopSeesItsOwnArray) {
  const auto result = manager().allocate<int>(size);
  std::vector<int> values = all(0);
  for (int round = 0; round < 5; ++round) {
    std::ranges::fill(values, round);
    run("double_into", in(manager().wrap(values)), out(result));
    EXPECT_EQ(contents(result), all(2 * round));
  }
}

TEST_P(Wrapped, IsBackWhenItsTaskIsAwaitedAndIsNotTouchedAgain) {
  std::vector<int> values = all(1);
  run("raise_all", inout(manager().wrap(values))).wait();
  EXPECT_EQ(values, all(2));
  std::ranges::fill(values, 9);
  manager().wait();
  EXPECT_EQ(values, all(9));
}

TEST_P(Wrapped, IsBackHoweverTheProgramLearnsOfTheEnd) {
  const auto result = manager().allocate<int>(size);
  std::vector<int> values = all(0);
  std::vector<int> seen;
  const std::vector<std::function<void(const Task&)>> ways{
      [&](const Task& task) { task.wait(); },
      [&](const Task& task) { ASSERT_TRUE(comes_true([&] { return task.done(); })); },
      [&](const Task&) { static_cast<void>(result.slice(0, 1).read()); },
      [&](const Task&) { result.release(); },
      [&](const Task&) { run("raise_all", inout(result)).wait(); },
      [&](const Task&) { manager().spawn([](Ints) {}, inout(result.slice(0, 1))).wait(); },
      [&](const Task& task) {
        manager().create_task([&] { seen = values; }).wait_for(task).spawn().wait();
        EXPECT_EQ(seen, all(12));
      }};
  for (std::size_t way = 0; way < ways.size(); ++way) {
    std::ranges::fill(values, 0);
    manager().fill(result, static_cast<int>(way));
    const Task task = run("double_into", in(result), out(manager().wrap(values)));
    manager().fill(result, 0);
    ways[way](task);
    EXPECT_EQ(values, all(2 * static_cast<int>(way))) << "way " << way;
  }
}

TEST_P(Wrapped, APartIsBackWhileAnotherStillHasATask) {
  std::vector<int> values = all(1);
  Gate gate;
  const Task first = run("raise_all", inout(manager().wrap(values)));
  manager().spawn([&](Ints) { gate.pass(); }, inout(manager().wrap(values).slice(0, 1)));
  first.wait();
  EXPECT_EQ(values.back(), 2);
  gate.open();
  manager().wait();
}

TEST_P(Wrapped, ATotalIsBackAfterATaskThatOverwritesTheTerms) {
  const auto terms = manager().allocate<int>(size);
  std::vector<int> totals(1 << 20);
  for (int round = 1; round <= 20; ++round) {
    manager().spawn([](std::span<const int>, Ints own) { own.back() += 1; }, in(terms),
                    reduce(manager().wrap(totals), Reduction::sum));
    manager().spawn([](Ints) {}, inout(terms)).wait();
    EXPECT_EQ(totals.back(), round);
  }
  manager().wait();
}

TEST_P(Wrapped, ACancelledTaskDoesNotSpoilTheNextArrayAtItsAddress) {
  std::vector<int> values = all(1);
  Gate gate;
  const Task first = manager().spawn([&] { gate.pass(); });
  const Task second =
      manager().create_task([](Ints) {}).wait_for(first).spawn(out(manager().wrap(values)));
  EXPECT_TRUE(second.cancel());
  EXPECT_THROW(second.wait(), Error);
  const Task third = run("raise_all", inout(manager().wrap(values)));
  gate.open();
  third.wait();
  EXPECT_EQ(values, all(2));
}

TEST_P(Wrapped, ATaskWithWaitForThatIsCancelledDoesNotWaitForItself) {
  std::vector<int> values = all(1);
  Gate gate;
  const Task first = manager().spawn([&] { gate.pass(); });
  run("raise_all", inout(manager().wrap(values)));
  const Task second =
      manager().create_task([](Ints) {}).wait_for(first).spawn(inout(manager().wrap(values)));
  EXPECT_TRUE(second.cancel());
  gate.open();
  EXPECT_THROW(manager().wait(), Error);
}

TEST_P(Wrapped, StaysOnTheDeviceWhileAHandleOrATaskHasIt) {
  std::vector<int> values = all(0);
  std::optional<Buffer<int>> part = manager().wrap(values).slice(0, 1);
  for (int round = 0; round < 3; ++round) {
    run("raise_all", inout(manager().wrap(values))).wait();
  }
  EXPECT_EQ(manager().stats().bytes_uploaded, size * sizeof(int));
  EXPECT_EQ(manager().stats().bytes_downloaded, 0U);
  part.reset();
  EXPECT_EQ(values, all(3));

  Gate gate;
  manager().spawn([&](Ints) { gate.pass(); }, inout(manager().wrap(values)));
  Task last;
  for (int round = 0; round < 200; ++round) {
    last = run("raise_all", inout(manager().wrap(values)));
  }
  manager().spawn([] {}).wait();
  gate.open();
  last.wait();
  EXPECT_EQ(values, all(203));
  EXPECT_EQ(manager().stats().bytes_downloaded, 2 * size * sizeof(int));
}

TEST_P(Wrapped, OnlyTheBytesWithoutAHandleGoBack) {
  std::vector<int> values = all(0);
  const auto front = manager().wrap(std::span(values).first(10));
  run("raise_all", inout(manager().wrap(values))).wait();
  EXPECT_EQ(values[10], 1);
  EXPECT_EQ(manager().stats().bytes_downloaded, (size - 10) * sizeof(int));
  EXPECT_EQ(front.read()[9], 1);
}

TEST_P(Wrapped, AGraphIsNoHandle) {
  std::vector<int> values = all(0);
  const Graph graph = manager().record([&] { run("raise_all", inout(manager().wrap(values))); });
  for (int round = 0; round < 3; ++round) {
    std::ranges::fill(values, 10 * round);
    graph.replay(2).wait();
    EXPECT_EQ(values, all(10 * round + 2));
  }
}

TEST_P(Wrapped, ATaskGetsItsOwnLocalArrayBack) {
  manager()
      .spawn([&] {
        for (int round = 0; round < 3; ++round) {
          std::vector<int> local = all(round);
          const Task child = run("raise_all", inout(manager().wrap(local)));
          child.wait();
          EXPECT_EQ(local, all(round + 1));
        }
      })
      .wait();
}

TEST_P(Wrapped, ChangingItWhileItHasAHandleIsRefused) {
  std::vector<int> values = all(0);
  const auto buffer = manager().wrap(values);
  const auto result = manager().allocate<int>(size);
  const Graph graph = manager().record([&] { run("double_into", in(buffer), out(result)); });
  graph.replay().wait();
  std::ranges::fill(values, 4);
  const auto refused = [&](auto step) {
    return fails(ErrorCode::invalid_state, {"hand-back", "release()"}, step);
  };
  EXPECT_TRUE(refused([&] { graph.replay(); }));
  EXPECT_TRUE(refused([&] { run("raise_all", inout(buffer)); }));
  buffer.release();
  graph.replay();
  EXPECT_EQ(contents(result), all(8));
}

TEST_P(Wrapped, ADownloadOverAChangeIsAFailure) {
  std::vector<int> values = all(0);
  const auto buffer = manager().wrap(values);
  run("raise_all", inout(buffer)).wait();
  values.back() = 4;
  EXPECT_TRUE(fails(ErrorCode::invalid_state, {"hand-back"}, [&] { manager().wait(); }));
}

TEST_P(Wrapped, CeriasOwnWritesAreNoChange) {
  std::vector<int> values = all(0);
  const auto buffer = manager().wrap(values);
  for (int round = 0; round < 3; ++round) {
    run("raise_all", inout(buffer)).wait();
    EXPECT_EQ(buffer.slice(3, 500).read()[0], round + 1);
    buffer.slice(0, 1).write()[0] = round + 1;
    manager().fill(buffer.slice(size - 1, 1), round + 1).wait();
    buffer.prefetch();
  }
  EXPECT_EQ(contents(buffer), all(3));
}

/// Keeps all threads of the process to one core.
class OnOneCore {
 public:
  OnOneCore() {
    sched_getaffinity(0, sizeof before_, &before_);
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    confine(one);
  }
  OnOneCore(const OnOneCore&) = delete;
  OnOneCore& operator=(const OnOneCore&) = delete;
  ~OnOneCore() { confine(before_); }

 private:
  static void confine(const cpu_set_t& cores) {
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
      sched_setaffinity(std::stoi(thread.path().filename()), sizeof cores, &cores);
    }
  }

  cpu_set_t before_{};
};

struct WrappedOnAFake : Cells {
  /// Holds the device, with a task on it that fills `values` with 8. Returns the task's input.
  Buffer<int> hold_a_writer_of(std::vector<int>& values) {
    auto input = manager().allocate<int>(size);
    manager().spawn([](Ints cells) { std::ranges::fill(cells, 4); }, out(input));
    device.hold();
    run("double_into", in(input), out(manager().wrap(values)));
    return input;
  }
  std::jthread resume_soon() {
    return std::jthread([this] {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      device.resume();
    });
  }
};
INSTANTIATE_TEST_SUITE_P(On, WrappedOnAFake, testing::Values("fake"), device_name);

TEST_P(WrappedOnAFake, AWaitForSomethingElseDoesNotWaitForItsTasks) {
  std::vector<int> values = all(0);
  device.hold();
  const Task running = run("raise_all", inout(manager().wrap(values)));
  ASSERT_TRUE(comes_true([&] { return device.counts()[fake::Op::launch] == 1; }));
  const auto other = manager().allocate<int>(1);
  manager().spawn([](Ints) {}, inout(other));
  manager().spawn([](Ints) {}, inout(other)).wait();
  EXPECT_FALSE(running.done());
  device.resume();
  running.wait();
  EXPECT_EQ(values, all(1));
}

TEST_P(WrappedOnAFake, IsBackAfterALaterTaskThatEndsBeforeTheDeviceDoes) {
  std::vector<int> values = all(0);
  const auto input = hold_a_writer_of(values);
  std::jthread resumer;
  manager().spawn([&](Ints) { resumer = resume_soon(); }, inout(input)).wait();
  EXPECT_EQ(values, all(8));
}

TEST_P(WrappedOnAFake, IsBackThoughTheTaskInBetweenIsLongForgotten) {
  std::vector<int> values = all(0);
  const auto input = hold_a_writer_of(values);
  std::atomic<bool> ran{false};
  manager().spawn([&](Ints) { ran = true; }, inout(input));
  EXPECT_TRUE(comes_true([&] { return ran.load(); }));
  for (int task = 0; task < 2000; ++task) {
    manager().spawn([] {});
  }
  const Task last = manager().spawn([](Ints) {}, inout(input));
  const std::jthread resumer = resume_soon();
  last.wait();
  EXPECT_EQ(values, all(8));
}

// A view lets its successors go a moment before it is done. A closer that only gets idle time, on
// the one core of all these threads, is put aside in that moment.
TEST_P(WrappedOnAFake, IsBackFromAWaitThatOvertakesTheCloserOfAView) {
  std::vector<int> values = all(0);
  const auto buffer = manager().wrap(values);
  const auto result = manager().allocate<int>(size);
  run("double_into", in(buffer), out(result)).wait();
  const OnOneCore crowded;
  for (int round = 1; round <= 20; ++round) {
    auto view = buffer.write();
    run("double_into", in(buffer), out(result));
    const std::jthread closer([given = std::move(view)]() mutable {
      const auto own = std::move(given);
      const sched_param none{};
      sched_setscheduler(0, SCHED_IDLE, &none);
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    });
    manager().wait();
    std::ranges::fill(values, round);
    run("double_into", in(buffer), out(result));
    ASSERT_EQ(contents(result), all(2 * round));
  }
}

// To the program a reduction has ended with its task, a moment before its tail is done.
struct LateTail : testing::Test {
  /// Adds 5 to `total`, unless it is cancelled. Returns when the task is done, and the tail is not.
  void reduce_into_total(bool cancels) {
    Gate gate;
    manager.spawn([&](Ints) { gate.pass(); }, out(input));
    const Task tail = manager.spawn([](ConstInts, Ints copy) { copy[0] = 5; }, in(input),
                                    reduce(manager.wrap(total), sum));
    const Task task = tail.node()->after().front();
    tail.node()->hold();
    EXPECT_TRUE(!cancels || tail.cancel());
    gate.open();
    EXPECT_TRUE(comes_true([&] { return task.node()->done(); }));
    late = std::jthread([tail] {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      tail.node()->let_go();
    });
  }

  std::vector<int> total{1};
  TaskManager manager{cpu_only()};
  Buffer<int> input = manager.allocate<int>(1);
  std::jthread late;
};

TEST_F(LateTail, IsWaitedForThoughItsMemoryIsWrappedAnew) {
  reduce_into_total(false);
  static_cast<void>(manager.wrap(total));
  input.release();
  EXPECT_EQ(total[0], 6);
}

TEST_F(LateTail, ThatIsCancelledLeavesNoMarkOnALaterWrap) {
  reduce_into_total(true);
  input.release();
  total[0] = 2;
  EXPECT_EQ(manager.wrap(total).read()[0], 2);
}

TEST_F(LateTail, OfACancelledNeighbourDelaysNoOtherResult) {
  std::vector<int> pair{1, 1};
  const auto add = [](ConstInts, Ints copy) { copy[0] = 5; };
  const auto half = [&](std::size_t index) {
    return reduce(manager.wrap(std::span(pair).subspan(index, 1)), sum);
  };
  const auto other = manager.allocate<int>(1);
  const auto view = input.write();
  EXPECT_TRUE(manager.spawn(add, in(input), half(0)).cancel());
  static_cast<void>(manager.wrap(pair));
  manager.spawn(add, in(other), half(1));
  other.release();
  EXPECT_EQ(pair[1], 6);
}

TEST_P(Wrapped, IsBackBeforeACancelledReadersTurnComes) {
  std::vector<int> values = all(0);
  Gate gate;
  const auto blocker = manager().allocate<int>(1);
  manager().spawn([&](Ints) { gate.pass(); }, out(blocker));
  const Task first = run("raise_all", inout(manager().wrap(values)));
  const Task second =
      manager().spawn([](ConstInts, ConstInts) {}, in(manager().wrap(values)), in(blocker));
  ASSERT_TRUE(second.cancel());
  first.wait();
  EXPECT_EQ(values, all(1));
  gate.open();
  static_cast<void>(blocker.read());
}

TEST_P(Wrapped, APartIsBackThoughItsNeighbourWaitsForACancelledWriter) {
  std::vector<int> values = all(0);
  const auto part = [&](std::size_t begin, std::size_t end) {
    return manager().wrap(std::span(values).subspan(begin, end - begin));
  };
  Gate gate;
  manager().spawn([&](Ints) { gate.pass(); }, inout(part(0, 600)));
  const Task front = run("raise_all", inout(part(0, 600)));
  const Task back = run("raise_all", inout(part(300, size)));
  int seen = 0;
  const Task looker = manager().spawn([&] {
    gate.open();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));  // the program asks first
    front.wait();
    seen = values[0];
  });
  ASSERT_TRUE(
      manager().create_task([](Ints) {}).wait_for(looker).spawn(out(part(600, size))).cancel());
  back.wait();
  looker.wait();
  EXPECT_EQ(seen, 1);
  EXPECT_THROW(manager().wait(), Error);
}

// A search through hand-backs that each stand for all the others would take exponential time.
TEST_P(Wrapped, ManyHandBacksPassACancelledReaderAtOnce) {
  std::vector<int> values = all(0);
  Gate first;
  Gate last;
  const auto blocker = manager().allocate<int>(1);
  manager().spawn([&](Ints) { last.pass(); }, out(blocker));
  Task task = manager().spawn([&](Ints) { first.pass(); }, inout(manager().wrap(values)));
  run("raise_all", inout(manager().wrap(values)));
  const auto result = manager().allocate<int>(size);
  for (std::size_t offset = 0; offset < 300; ++offset) {
    task = run("double_into", in(manager().wrap(std::span(values).subspan(offset, 500))),
               inout(result));
  }
  ASSERT_TRUE(manager()
                  .spawn([](ConstInts, ConstInts) {}, in(manager().wrap(values)), in(blocker))
                  .cancel());
  first.open();
  task.wait();
  EXPECT_EQ(values, all(1));
  last.open();
  static_cast<void>(blocker.read());
}

// The old handle is to an array that is gone, and the new array has its address.
TEST_P(Wrapped, AHandleWhoseMemoryIsBackDoesNotHoldTheNextArray) {
  std::vector<int> values = all(0);
  for (const bool by_release : {false, true}) {
    const auto old = manager().wrap(values);
    run("raise_all", inout(old));
    by_release ? old.release() : manager().wait();
    std::ranges::fill(values, 5);
    run("raise_all", inout(manager().wrap(values))).wait();
    EXPECT_EQ(values, all(6));
  }
}

TEST_P(Wrapped, AGraphWithLazyInputIsNoHandle) {
  std::vector<int> values = all(0);
  const Graph graph = manager().record(
      [&] { manager().spawn([](const Buffer<const int>&) {}, lazy_in(manager().wrap(values))); });
  run("raise_all", inout(manager().wrap(values))).wait();
  EXPECT_EQ(values, all(1));
}

TEST_P(Wrapped, WhatTheProgramChangedTooEarlyIsNotOverwritten) {
  std::vector<int> values = all(0);
  const auto kept = manager().wrap(values);
  run("raise_all", inout(kept)).wait();
  std::ranges::fill(values, 50);
  EXPECT_THROW(manager().wait(), Error);
  EXPECT_EQ(values, all(50));
}

TEST_P(Wrapped, ATaskIsDoneAlthoughLaterOnesKeepHandingBack) {
  std::vector<int> values = all(0);
  const Task parent = manager().spawn([&] { manager().spawn([] {}).wait(); });
  EXPECT_TRUE(comes_true([&] {
    const Task later = run("raise_all", inout(manager().wrap(values)));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return parent.done();
  }));
  manager().wait();
}

TEST_P(Wrapped, IsBackAfterATaskBehindAViewThatAnotherThreadCloses) {
  std::vector<int> values = all(0);
  for (int round = 1; round <= 200; ++round) {
    auto view = manager().wrap(values).read();
    const Task task = run("raise_all", inout(manager().wrap(values)));
    const std::jthread closer([moved = std::move(view)] {});
    task.wait();
    ASSERT_EQ(values, all(round));
  }
}

TEST_P(Wrapped, AViewWithTheLastHandleClosesBeforeItWaitsForTheHandBack) {
  std::vector<int> values = all(0);
  const auto unwind = [&] {
    const auto view = manager().wrap(values).read();
    run("raise_all", inout(manager().wrap(values)));
    throw Boom();
  };
  EXPECT_THROW(unwind(), Boom);
  EXPECT_EQ(values, all(1));
  EXPECT_NO_THROW(manager().wait());
}

}  // namespace
}  // namespace ceria::test
