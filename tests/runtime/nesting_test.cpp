#include "tests/runtime/support.hpp"

namespace ceria::test {
namespace {

int fibonacci(TaskManager& manager, int n) {
  if (n < 2) {
    return n;
  }
  int left = 0;
  int right = 0;
  const Task first = manager.spawn([&] { left = fibonacci(manager, n - 1); });
  const Task second = manager.spawn([&] { right = fibonacci(manager, n - 2); });
  first.wait();
  second.wait();
  return left + right;
}

int descend(TaskManager& manager, int levels) {
  int below = 0;
  if (levels > 0) {
    manager.spawn([&] { below = 1 + descend(manager, levels - 1); }).wait();
  }
  return below;
}

void quicksort(TaskManager& manager, Ints keys) {
  if (keys.size() < 32) {
    std::sort(keys.begin(), keys.end());
    return;
  }
  const std::size_t half = keys.size() / 2;
  std::nth_element(keys.begin(), keys.begin() + static_cast<std::ptrdiff_t>(half), keys.end());
  for (const Ints part : {keys.first(half), keys.subspan(half)}) {
    manager.spawn([&manager](Ints own) { quicksort(manager, own); }, inout(manager.wrap(part)));
  }
}

TEST(Nesting, RecursiveWaitsFinishOnAnyNumberOfWorkers) {
  for (const int workers : {1, 4}) {
    TaskManager manager{cpu_only(workers)};
    EXPECT_EQ(fibonacci(manager, 17), 1597);
    EXPECT_EQ(descend(manager, 3000), 3000);
  }
}

TEST(Nesting, ChildrenTakeTheirParentsPlace) {
  TaskManager manager{cpu_only(3)};
  std::vector<int> keys = counting(5000);
  std::reverse(keys.begin(), keys.end());
  const auto buffer = manager.wrap(keys);
  bool sorted = false;
  const Task parent = manager.spawn([&](Ints all) { quicksort(manager, all); }, inout(buffer));
  manager.spawn([&](ConstInts all) { sorted = std::is_sorted(all.begin(), all.end()); },
                in(buffer));
  parent.wait();
  EXPECT_EQ(keys, counting(5000));
  manager.wait();
  EXPECT_TRUE(sorted);
}

TEST(Nesting, ALongLineOfChildrenEnds) {
  TaskManager manager{cpu_only()};
  const auto count = manager.allocate<int>(1);
  std::function<void(Ints)> step = [&](Ints value) {
    if (++value[0] < 50000) {
      manager.spawn(std::ref(step), inout(count));
    }
  };
  manager.spawn(std::ref(step), inout(count));
  EXPECT_EQ(count.read()[0], 50000);
}

TEST(Nesting, ManagerWaitIncludesChildrenOnOtherData) {
  TaskManager manager{cpu_only()};
  std::vector<int> values(1);
  manager.spawn([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    manager.spawn(
        [](Ints value) {
          std::this_thread::sleep_for(std::chrono::milliseconds(10));
          value[0] = 1;
        },
        out(manager.wrap(values)));
  });
  manager.wait();
  EXPECT_EQ(values[0], 1);
}

TEST(Nesting, ATaskKeepsItsThreadAcrossAWait) {
  TaskManager manager{cpu_only(1)};
  std::atomic<int> moved{0};
  for (int turn = 0; turn < 20; ++turn) {
    manager.spawn([&] {
      const auto before = gettid();
      manager.spawn_io([] { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }).wait();
      moved += gettid() != before ? 1 : 0;
    });
  }
  manager.wait();
  EXPECT_EQ(moved, 0);
  EXPECT_EQ(manager.stats().cpu_tasks, 40U);
}

TEST(Nesting, AViewInsideATaskFollowsItsChildren) {
  TaskManager manager{cpu_only(1)};
  const auto buffer = manager.allocate<int>(2);
  manager.spawn(
      [&](Ints own) {
        manager.fill(buffer.slice(0, 1), 4);
        own[1] = buffer.read()[0] + 1;
      },
      inout(buffer));
  EXPECT_EQ(contents(buffer), (std::vector{4, 5}));
}

TEST(Nesting, AChildMayNotWriteWhatItsParentOnlyReads) {
  TaskManager manager{cpu_only()};
  const auto buffer = manager.allocate<int>(1);
  const Task parent = manager.spawn([&](ConstInts) { manager.fill(buffer, 1); }, in(buffer));
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, {"inout()"}, [&] { parent.wait(); }));
  EXPECT_EQ(buffer.read()[0], 0);
}

TEST(Nesting, AChildThatWouldFollowItsParentsSuccessorIsRefused) {
  for (const bool shares_data : {true, false}) {
    TaskManager manager{cpu_only()};
    const auto declared = manager.allocate<int>(1);
    const auto other = manager.allocate<int>(1);
    Gate gate;
    const auto copy = [](ConstInts from, Ints to) { to[0] = from[0]; };
    const Task parent = manager.spawn(
        [&](Ints) {
          gate.pass();
          manager.spawn(copy, in(other), out(shares_data ? declared : manager.allocate<int>(1)))
              .wait();
        },
        inout(declared));
    manager.spawn(copy, in(declared), out(other));
    gate.open();
    EXPECT_TRUE(fails(ErrorCode::deadlock, {}, [&] { parent.wait(); }));
  }
}

}  // namespace
}  // namespace ceria::test
