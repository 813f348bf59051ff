// How memory grows with the size of a program. Where only time could grow, the size is one at which
// quadratic work takes around a billion steps.

#include "TaskManager/base/tuning.hpp"
#include "tests/runtime/heap.hpp"
#include "tests/runtime/support.hpp"
#include "tests/support/fake_device.hpp"

namespace ceria::test {
namespace {

/// The most bytes that were in use during `step`, beyond those before it.
template <class Step>
std::size_t peak_of(Step step) {
  const std::size_t before = heap::peak = heap::bytes.load();
  step();
  return heap::peak - before;
}

void bump(Ints values) { ++values[0]; }
void look(ConstInts /*values*/) {}

struct Growth : testing::Test {
  Gate gate;
  TaskManager manager{{.cpu_workers = 2, .devices = "none", .max_pending = 1 << 20}};
  Buffer<int> total = manager.allocate<int>(1);

  /// Keeps later users of `total` pending until the gate opens.
  void block() {
    manager.spawn_io([this](Ints /*total*/) { gate.pass(); }, inout(total));
  }
};

TEST_F(Growth, APendingPlainTaskTakesLittleMoreThanItsNode) {
  const std::size_t tasks = 20'000;
  block();
  const std::size_t bytes = peak_of([&] {
    for (std::size_t task = 0; task < tasks; ++task) {
      manager.spawn(&bump, inout(total));
    }
  });
  gate.open();
  EXPECT_LE(bytes / tasks, 512U + 80);  // with the pool's lists and the heap's padding
  EXPECT_EQ(total.read()[0], tasks);
}

TEST_F(Growth, ARecordedAndReplayedTaskTakesUnder600Bytes) {
  const std::size_t tasks = 20'000;
  const std::size_t bytes = peak_of([&] {
    const Graph graph = manager.record([&] {
      for (std::size_t task = 0; task < tasks; ++task) {
        manager.spawn(&bump, inout(total));
      }
    });
    graph.replay().wait();
  });
  EXPECT_LT(bytes / tasks, 600U);
  EXPECT_EQ(total.read()[0], tasks);
}

TEST_F(Growth, ANestedReplayRunsItsCallableOnceAtATime) {
  std::atomic<int> inside{0};
  std::atomic<int> alone{0};
  const auto body = [&](ConstInts /*total*/) {
    alone += ++inside == 1 ? 1 : 0;
    std::this_thread::sleep_for(std::chrono::microseconds(500));
    --inside;
  };
  const Graph inner = manager.record([&] { manager.spawn(body, in(total)); });
  const Graph outer = manager.record([&] { inner.replay(8), inner.replay(2); });
  outer.replay(2);
  inner.replay(4);
  manager.wait();
  EXPECT_EQ(alone, 24);
}

TEST_F(Growth, ANestedReplayTakesTheSameRoomForAnyCount) {
  const Graph inner = manager.record([&] { manager.spawn(&bump, inout(total)); });
  const auto nest = [&](std::size_t rounds) {
    return manager.record([&] { inner.replay(rounds); });
  };
  EXPECT_LT(peak_of([&] { EXPECT_EQ(nest(1'000'000'000).size(), 1'000'000'000U); }), 20'000U);
  EXPECT_LT(peak_of([&] { nest(50'000).replay().wait(); }), 100'000U);
  EXPECT_EQ(total.read()[0], 50'000);
}

TEST_F(Growth, ANestedReplayKeepsParamsFailuresAndSkips) {
  Param<int> step(1);
  int calls = 0;
  int skips = 0;
  const Graph inner = manager.record([&] {
    const Task first = manager.spawn([&] {
      if (++calls % 3 == 0) {
        throw Boom();
      }
    });
    manager.create_task([&](int more) { skips += 100 * more; })
        .wait_for(first)
        .on_skip([&](const std::exception_ptr&) { ++skips; })
        .spawn(step);
  });
  const Graph middle = manager.record([&] { inner.replay(3); });
  const Graph outer = manager.record([&] { middle.replay(2); });
  step.set(5);
  EXPECT_THROW(outer.replay(2).wait(), Boom);
  EXPECT_EQ(calls, 12);
  EXPECT_EQ(skips, 8 * 500 + 4);
}

TEST_F(Growth, RecordedSlicesAndWholesTakeLinearRoom) {
  const std::size_t count = 2000;
  const auto all = manager.allocate<int>(count);
  const auto each = [&](auto submit) {
    for (std::size_t index = 0; index < count; ++index) {
      submit(all.slice(index, 1));
    }
  };
  const auto write_slices = [&] { each([&](auto part) { manager.spawn(&bump, inout(part)); }); };
  const auto read_wholes = [&] { each([&](auto) { manager.spawn(&look, in(all)); }); };
  for (const bool readers_first : {false, true}) {
    const std::size_t bytes = peak_of([&] {
      const Graph graph = manager.record([&] {
        readers_first ? (read_wholes(), write_slices()) : (write_slices(), read_wholes());
      });
      graph.replay(2).wait();
    });
    EXPECT_LT(bytes / count, 4000U);
  }
  EXPECT_EQ(contents(all), std::vector(count, 4));
}

TEST_F(Growth, WaitsNestDeeply) {
  const int levels = 20'000;
  for (const bool with_buffer : {false, true}) {
    const std::function<void(int)> descend = [&](int depth) {
      if (depth == levels) {
        manager.spawn(&bump, inout(total)).wait();
      } else if (with_buffer) {
        manager.spawn([&, depth](Ints /*total*/) { descend(depth + 1); }, inout(total)).wait();
      } else {
        manager.spawn([&, depth] { descend(depth + 1); }).wait();
      }
    };
    descend(0);
  }
  EXPECT_EQ(total.read()[0], 2);
}

TEST_F(Growth, DroppedBuffersAndReductionsHoldTheSubmitterBack) {
  constexpr std::size_t block_bytes = 8 * detail::tuning::mib;
  constexpr int allowed = detail::tuning::pending_bytes / block_bytes + 4;
  const auto sums = manager.allocate<int>(block_bytes / sizeof(int));
  for (const bool reducing : {false, true}) {
    std::atomic<int> submitted{0};
    const auto slow = [&](Ints /*total*/, Ints /*sums*/) {
      comes_true([&] { return submitted >= allowed / 2; });
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
      EXPECT_LE(submitted, allowed);
    };
    manager.spawn_io(slow, inout(total), inout(sums));
    for (; submitted < allowed + 4; ++submitted) {
      if (reducing) {
        manager.spawn([](Ints /*sums*/) {}, reduce(sums, Reduction::sum));
      } else {
        manager.spawn([](ConstInts /*total*/, Ints /*dropped*/) {}, in(total),
                      out(manager.allocate<int>(sums.size())));
      }
    }
    manager.wait();
  }
}

TEST(GrowthOfKernels, DroppedOnesAreFreed) {
  const fake::Device device;
  device.add_kernel("nothing", {fake::buffer<int>()}, [](const fake::Call&) {});
  TaskManager manager = fake::make_manager({device});
  const auto values = manager.allocate<int>(1);
  const Kernel family = manager.register_source("kernel void f();", "nothing");
  const std::array<std::function<Kernel(int)>, 3> makers{
      [&](int) { return manager.register_task("bump", &bump); },
      [&](int n) {
        return manager.register_source("kernel void f(); // " + std::to_string(n), "nothing");
      },
      [&](int n) {
        return family.with({{"N", n}});
      }};
  for (const auto& make : makers) {
    int number = 0;
    const auto churn = [&] {
      for (int turn = 0; turn < 600; ++turn) {
        manager.iterate(make(++number), 1, inout(values));
        if (turn % 50 == 49) {
          manager.wait();
        }
      }
    };
    const std::size_t before = heap::bytes;
    const std::size_t first = peak_of(churn);
    churn();
    EXPECT_LT(heap::peak - before, first * 3 / 2 + 20'000) << &make - makers.data();
  }
}

TEST_F(Growth, ManyReductionsIntoTemporaryHandlesBehindOneTask) {
  const int tasks = 20'000;
  std::vector<int> sum(1);
  manager.spawn_io([this](Ints /*sum*/) { gate.pass(); }, inout(manager.wrap(sum)));
  for (int task = 0; task < tasks; ++task) {
    const Buffer<int> handle = manager.wrap(sum);
    manager.spawn([](Ints part, Ints count) { part[0] = 1, ++count[0]; },
                  reduce(handle, ceria::sum), inout(total));
    ASSERT_EQ(total.read()[0], task + 1);  // the handle goes after the task, and before its tail
  }
  gate.open();
  manager.wait();
  EXPECT_EQ(sum[0], tasks);
}

TEST_F(Growth, ManyUnheardFailures) {
  const std::size_t count = 30'000;
  const auto all = manager.allocate<int>(count);
  const auto fail_all = [&] {
    for (std::size_t index = 0; index < count; ++index) {
      manager.spawn([](Ints /*part*/) { throw Boom(); }, out(all.slice(index, 1)));
    }
  };
  fail_all();
  EXPECT_THROW(manager.wait(), Boom);
  manager.fill(all, 0);
  EXPECT_THROW(manager.spawn([&](Ints /*all*/) { fail_all(); }, inout(all)).wait(), Boom);
}

TEST_F(Growth, ManyNames) {
  const std::size_t count = 30'000;
  for (std::size_t index = 0; index < count; ++index) {
    manager.register_task(std::to_string(index), &bump);
  }
  for (std::size_t index = 0; index < count; ++index) {
    ASSERT_EQ(manager.find_task(std::to_string(index)).name(), std::to_string(index));
  }
}

TEST_F(Growth, ManyOpenViews) {
  const std::size_t count = 40'000;
  const auto all = manager.allocate<int>(count);
  std::vector<View<const int>> views;
  for (std::size_t index = 0; index < count; ++index) {
    views.push_back(all.slice(index, 1).read());
    views.push_back(total.read());
  }
  manager.spawn([](Ints values, Ints /*total*/) { bump(values); }, inout(all), inout(total));
  views.clear();
  EXPECT_EQ(all.read()[0], 1);
}

TEST_F(Growth, ManyListMembersWithChildren) {
  const std::size_t count = 60'000;
  const auto all = manager.allocate<int>(count);
  std::vector<Buffer<int>> members;
  for (std::size_t index = 0; index < count; ++index) {
    members.push_back(all.slice(index, 1));
  }
  const auto parent = [&](std::span<const Ints> /*members*/) {
    for (const Buffer<int>& member : members) {
      manager.spawn(&bump, inout(member));
    }
  };
  manager.spawn(parent, inout(members));
  EXPECT_EQ(contents(all), std::vector(count, 1));
}

}  // namespace
}  // namespace ceria::test
