#include "tests/runtime/support.hpp"

namespace ceria::test {
namespace {

TEST(InTask, MakesAThreadsTasksTheChildrenOfItsOwn) {
  TaskManager manager{cpu_only(1)};
  const auto cells = manager.allocate<int>(4);
  const auto parent = [&](Ints values) {
    const RunningTask self = this_task();
    std::vector<std::jthread> threads;
    threads.reserve(values.size());
    for (std::size_t index = 0; index < values.size(); ++index) {
      threads.emplace_back([&, index] {
        const InTask inside(self);
        manager.spawn([](Ints cell) { ++cell[0]; }, inout(cells.slice(index, 1))).wait();
        values[index] *= 2;
        manager.spawn([](Ints cell) { ++cell[0]; }, inout(cells.slice(index, 1)));
      });
    }
  };
  manager.spawn(parent, inout(cells));
  EXPECT_EQ(contents(cells), std::vector(4, 3));
  manager.record([&] { manager.spawn(parent, inout(cells)); }).replay(2);
  EXPECT_EQ(contents(cells), std::vector(4, 21));
}

TEST(InTask, KeepsTheTaskFromEnding) {
  TaskManager manager{cpu_only()};
  const auto cell = manager.allocate<int>(1);
  Gate gate;
  std::jthread late;
  const auto start_late = [&](Ints value) {
    late = std::jthread([&, value, self = this_task()] {
      const InTask inside(self);
      gate.pass();
      value[0] = 7;
    });
    gate.await_arrivals(1);
  };
  const Task task = manager.spawn(start_late, inout(cell));
  ASSERT_TRUE(comes_true([&] { return manager.stats().cpu_tasks == 1; }));
  EXPECT_FALSE(task.done());
  gate.open();
  EXPECT_EQ(cell.read()[0], 7);
}

TEST(InTask, NeedsATaskThatIsRunning) {
  EXPECT_TRUE(fails(ErrorCode::invalid_state, {"this_task"}, [] { return this_task(); }));
  std::optional<RunningTask> ended;
  const auto refused = [&] {
    return fails(ErrorCode::invalid_state, {"has ended"}, [&] { const InTask inside(*ended); });
  };
  {
    TaskManager manager{cpu_only()};
    manager.record([&] { manager.spawn([&] { ended = this_task(); }); }).replay().wait();
    EXPECT_TRUE(refused());
    manager.spawn([&] { ended = this_task(); }).wait();
    EXPECT_TRUE(refused());
  }
  EXPECT_TRUE(refused());
}

}  // namespace
}  // namespace ceria::test
