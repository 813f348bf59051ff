// No failure goes unheard.

#include "tests/runtime/support.hpp"

#include <csignal>

namespace ceria::test {
namespace {

struct Unheard : testing::Test {
  Unheard() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  static void spoil_half(Ints values) {
    values[0] = 1;
    throw Boom("half done");
  }

  const testing::KilledBySignal aborted{SIGABRT};
  const testing::ExitedWithCode exited{0};
  static constexpr const char* complaint = "never heard of it: half done";
  std::vector<int> values = std::vector<int>(2);
};

TEST_F(Unheard, AFailureEndsTheProgramWithItsManager) {
  const auto run = [&] {
    TaskManager manager{cpu_only()};
    manager.spawn(spoil_half, inout(manager.wrap(values)));
  };
  EXPECT_EXIT(run(), aborted, complaint);
}

TEST_F(Unheard, OrWithTheLastHandleThatCouldReportIt) {
  const auto run = [&](bool keep_task) {
    auto manager = std::make_unique<TaskManager>(cpu_only());
    const Kernel unrelated = manager->register_task("unrelated", [] {});
    std::optional<Buffer<int>> buffer = manager->wrap(values);
    Task task = manager->spawn(spoil_half, inout(*buffer));
    manager.reset();
    for (const bool drop_task : {!keep_task, keep_task}) {
      std::fputs("alive\n", stderr);
      drop_task ? void(task = {}) : buffer.reset();
    }
    std::_Exit(0);
  };
  EXPECT_EXIT(run(true), aborted, "alive\nalive\n.*half done");
  EXPECT_EXIT(run(false), aborted, "alive\nalive\n.*half done");
}

TEST_F(Unheard, ItIsOnlyPrintedWhileAnotherExceptionUnwinds) {
  const auto run = [&] {
    try {
      TaskManager manager{cpu_only()};
      manager.spawn(spoil_half, inout(manager.wrap(values)));
      throw std::range_error("another");
    } catch (const std::range_error&) {
      std::_Exit(0);
    }
  };
  EXPECT_EXIT(run(), exited, complaint);
}

TEST_F(Unheard, ItIsOnlyPrintedAtExit) {
  const auto run = [&](TaskManager& manager, bool from_thread) {
    const Task task = manager.spawn(spoil_half, inout(manager.wrap(values)));
    comes_true([&] { return task.done(); });
    from_thread ? std::thread([] { std::exit(0); }).join() : std::exit(0);
  };
  const auto static_manager = []() -> TaskManager& {
    static TaskManager manager{cpu_only()};
    return manager;
  };
  EXPECT_EXIT(run(static_manager(), false), exited, complaint);
  EXPECT_EXIT(run(static_manager(), true), exited, complaint);
  EXPECT_EXIT(run(*std::make_unique<TaskManager>(cpu_only()), false), exited, complaint);
}

TEST_F(Unheard, AThrowingWaitOrACancellationIsEnough) {
  const auto run = [&] {
    {
      TaskManager manager{cpu_only()};
      manager.spawn([] { throw Boom(); });
      manager.spawn([] { throw Boom(); });
      try {
        manager.wait();
      } catch (const Boom&) {
        const auto cell = manager.allocate<int>(1);
        const auto view = cell.write();
        manager.spawn([](Ints) {}, inout(cell)).cancel();
      }
    }
    std::_Exit(0);
  };
  EXPECT_EXIT(run(), exited, "^$");
}

TEST_F(Unheard, AThrowingWaitDoesNotCoverLaterFailures) {
  const auto run = [&] {
    TaskManager manager{cpu_only()};
    manager.spawn([] { throw Boom(); });
    try {
      manager.wait();
    } catch (const Boom&) {
      manager.spawn(spoil_half, inout(manager.wrap(values)));
    }
  };
  EXPECT_EXIT(run(), aborted, complaint);
}

TEST_F(Unheard, ItsMarkOutlastsTheHandlesUntilItIsHeard) {
  TaskManager manager{cpu_only()};
  for (const bool borrows : {true, false}) {
    {
      const Buffer<int> buffer = borrows ? manager.borrow(values) : manager.wrap(values);
      const Task task = manager.spawn(spoil_half, inout(buffer));
      ASSERT_TRUE(comes_true([&] { return task.done(); }));
    }
    EXPECT_THROW(contents(manager.wrap(values)), Boom);
    values = {4, 5};
    EXPECT_EQ(contents(manager.wrap(values)), (std::vector{4, 5}));
  }
}

TEST_F(Unheard, OneFailureOfAFamilyOrOfAReplaySpeaksForTheOthers) {
  const auto run = [&] {
    {
      TaskManager manager{cpu_only()};
      const auto both = manager.wrap(values);
      const auto fail_twice = [&](Ints) {
        manager.spawn(spoil_half, inout(both.slice(0, 1)));
        manager.spawn(spoil_half, inout(both.slice(1, 1)));
      };
      EXPECT_THROW(manager.spawn(fail_twice, inout(both)).wait(), Boom);
      const Graph graph = manager.record([&] { manager.spawn(spoil_half, out(both)); });
      graph.replay(5);
      EXPECT_THROW(contents(both), Boom);
    }
    std::_Exit(testing::Test::HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(run(), exited, "");
}

TEST_F(Unheard, ACancellationThatIsThrownDoesNotExcuseIt) {
  const auto run = [&] {
    TaskManager manager{cpu_only()};
    Gate gate;
    const Task first = manager.spawn([&] { gate.pass(); });
    manager.create_task([] {}).wait_for(first).spawn().cancel();
    manager.spawn(spoil_half, inout(manager.wrap(values)));
    gate.open();
    EXPECT_THROW(manager.wait(), Error);
  };
  EXPECT_EXIT(run(), aborted, complaint);
}

TEST_F(Unheard, AWrapThatUnwindsInsideATaskInventsNone) {
  TaskManager manager{cpu_only()};
  const auto own = manager.allocate<int>(1);
  Gate gate;
  manager.spawn(
      [&](Ints) {
        gate.pass();
        try {
          const auto wrapped = manager.wrap(values);
          throw Boom("caught here");
        } catch (const Boom&) {
          return;
        }
      },
      inout(own));
  manager.spawn([](Ints, Ints) {}, inout(own), inout(manager.wrap(values)));
  gate.open();
  EXPECT_NO_THROW(manager.wait());
}

}  // namespace
}  // namespace ceria::test
