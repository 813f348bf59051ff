// What an exception, an exit or the manager's destructor cuts short.

#include "tests/runtime/support.hpp"

#include <sys/mman.h>

namespace ceria::test {
namespace {

/// Memory that faults when it is used after its end.
class Pages {
 public:
  Pages() = default;
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { mprotect(values.data(), values.size_bytes(), PROT_NONE); }

  const Ints values{static_cast<int*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
                    1024};
};

struct Ending : testing::Test {
  static void write_late(Ints values) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    values[0] = 1;
  }
};

TEST_F(Ending, AHandleThatAnExceptionDestroysWaitsForItsTasks) {
  TaskManager manager{cpu_only()};
  const auto whole = [&] {
    const Pages pages;
    const auto buffer = manager.wrap(pages.values);
    manager.spawn([buffer](Ints values) { write_late(values); }, inout(buffer));
    throw Boom();
  };
  const auto slice = [&] {
    const Pages pages;
    const auto part = manager.wrap(pages.values).slice(0, 4);
    manager.spawn(write_late, inout(part));
    throw Boom();
  };
  EXPECT_THROW(whole(), Boom);
  EXPECT_THROW(slice(), Boom);
  EXPECT_EQ(manager.stats().cpu_tasks, 2U);
}

TEST_F(Ending, CeriasOwnErrorsWaitForMemoryThatHasNoHandle) {
  TaskManager manager{cpu_only()};
  const auto cell = manager.allocate<int>(1);
  const std::vector<std::function<void()>> mistakes{
      [&] { manager.spawn([](Ints) {}, inout(Buffer<int>())); },
      [&] { manager.spawn([](unsigned) {}, -1); }, [&] { static_cast<void>(cell.slice(1, 1)); },
      [&] { manager.register_task("absent.cl", "absent"); },
      [&] { manager.spawn([] { throw Error(ErrorCode::io_error, "no"); }).wait(); }};
  for (const auto& mistake : mistakes) {
    std::atomic<bool> written{false};
    const auto run = [&] {
      const Pages pages;
      manager.spawn(
          [&](Ints values) {
            write_late(values);
            written = true;
          },
          inout(manager.wrap(pages.values)));
      mistake();
    };
    EXPECT_THROW(run(), Error);
    EXPECT_TRUE(written);
  }
}

TEST_F(Ending, AnExceptionMayOwnHandlesAndCallCeria) {
  struct Owning {
    Buffer<int> buffer;
    std::shared_ptr<void> on_end;
  };
  std::atomic<int> ended{0};
  {
    TaskManager manager{cpu_only()};
    const auto cell = manager.allocate<int>(1);
    const auto end = [&](void* /*nothing*/) {
      static_cast<void>(manager.describe_pending());  // takes the order's lock
      ++ended;
    };
    for (int turn = 0; turn < 3000; ++turn) {
      const Task task = manager.spawn(
          [&](Ints) {
            throw Owning{manager.allocate<int>(1), {nullptr, end}};
          },
          out(cell));
      EXPECT_THROW(task.wait(), Owning);
    }
    manager.fill(cell, 0);
  }
  EXPECT_EQ(ended, 3000);
}

TEST_F(Ending, AnExceptionCancelsACompletionThatItLeavesUnfinished) {
  Completion never;
  Ints place;
  const auto run = [&] {
    TaskManager manager{cpu_only()};
    std::vector<int> values(1);
    const auto wrapped = manager.wrap(values);
    Gate deferred;
    deferred.open();
    const auto park = [&](Ints cell, Ints /*wrapped*/) {
      place = cell;
      never = defer();
      deferred.pass();
    };
    manager.spawn(park, out(manager.allocate<int>(1)), out(wrapped));
    deferred.await_arrivals(1);
    throw Boom();
  };
  EXPECT_THROW(run(), Boom);
  place[0] = 1;  // the allocated buffer is still there
  never.finish();
}

TEST_F(Ending, ExitCancelsACompletionThatItLeavesUnfinished) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [] {
    static Completion never;
    static TaskManager manager{cpu_only()};
    const Task parked = manager.spawn([] { never = defer(); });
    manager.create_task([] {})
        .wait_for(parked)
        .on_skip([](const std::exception_ptr&) { std::fputs("skipped", stderr); })
        .spawn();
    std::exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "^skipped$");
}

TEST_F(Ending, CallsThroughHandlesMayRaceWithTheDestructor) {
  for (int turn = 0; turn < 100; ++turn) {
    auto manager = std::make_unique<TaskManager>(cpu_only());
    const auto cell = manager->allocate<int>(1);
    Kernel kernel = manager->register_task("add", [](Ints value) { ++value[0]; });
    const Graph graph = manager->record([&] { manager->spawn(kernel, inout(cell)); });
    std::atomic<int> calls{0};
    const auto until_refused = [&](const std::function<void()>& call) {
      return std::jthread([&calls, call] {
        EXPECT_TRUE(fails(ErrorCode::invalid_state, {"is gone"}, [&] {
          for (;; ++calls) {
            call();
          }
        }));
      });
    };
    const std::array threads{until_refused([&] { graph.replay().wait(); }),
                             until_refused([&] { kernel.reload(); }),
                             until_refused([&] { static_cast<void>(graph.to_dot()); })};
    ASSERT_TRUE(comes_true([&] { return calls > turn; }));
    manager.reset();
  }
}

}  // namespace
}  // namespace ceria::test
