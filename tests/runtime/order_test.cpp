#include "tests/runtime/support.hpp"

#include <mutex>

namespace ceria::test {
namespace {

TEST(Order, OverlappingSlicesRunInTheOrderOfSubmission) {
  TaskManager manager{cpu_only(4)};
  std::vector<int> values = counting(64);
  std::vector<int> expected = values;
  const Buffer<int> all = manager.wrap(values);
  const auto step = [](Ints part, int salt) {
    for (int& value : part) {
      value = (value * 3 + salt) % 1009;
    }
  };
  for (int turn = 0; turn < 3000; ++turn) {
    const int offset = turn * 7 % 50;
    manager.spawn(step, inout(all.slice(offset, turn % 15)), turn);
    step(std::span(expected).subspan(offset, turn % 15), turn);
  }
  manager.wait();
  EXPECT_EQ(values, expected);
  EXPECT_EQ(manager.stats().cpu_tasks, 3000U);
}

TEST(Order, TwoWrapsOfOneMemoryAreOrderedByTheirBytes) {
  TaskManager manager{cpu_only()};
  std::vector<int> values(8);
  Gate gate;
  manager.spawn([&](Ints front) { gate.pass(), front[4] = 7; },
                inout(manager.wrap(std::span(values).first(5))));
  const Task second = manager.spawn([](Ints back) { back[1] = back[0]; },
                                    inout(manager.wrap(std::span(values).subspan(4))));
  gate.await_arrivals(1);
  EXPECT_FALSE(second.done());
  gate.open();
  manager.wait();
  EXPECT_EQ(values[5], 7);
}

TEST(Order, ReadersAndReductionsRunAtOnce) {
  TaskManager manager{cpu_only(3)};
  const auto shared = manager.allocate<int>(1);
  const auto total = manager.allocate<int>(1);
  manager.fill(total, 10);
  Gate gate;
  for (int turn = 0; turn < 3; ++turn) {
    manager.spawn([&](ConstInts, Ints part) { gate.pass(), part[0] += 2; }, in(shared),
                  reduce(total, sum));
  }
  gate.await_arrivals(3);
  gate.open();
  EXPECT_EQ(total.read()[0], 16);
}

TEST(Order, HigherPrioritiesStartFirst) {
  TaskManager manager{cpu_only(1)};
  Gate gate;
  std::vector<int> order;
  manager.spawn([&] { gate.pass(); });
  gate.await_arrivals(1);
  for (const int priority : {0, -1, 5, 1, 0, 9}) {
    manager.create_task([&order, priority] { order.push_back(priority); })
        .priority(priority)
        .spawn();
  }
  gate.open();
  manager.wait();
  EXPECT_EQ(order, (std::vector{9, 5, 1, 0, 0, -1}));
}

TEST(Order, WaitForOrdersWhatTasksCapture) {
  TaskManager manager{cpu_only(4)};
  TaskManager other{cpu_only(1)};
  int count = 0;
  Task last;
  for (int turn = 0; turn < 2000; ++turn) {
    last = (turn % 100 == 0 ? other : manager)
               .create_task([&count, turn] { count += count == turn ? 1 : 0; })
               .wait_for(last)
               .spawn();
  }
  last.wait();
  EXPECT_EQ(count, 2000);
}

TEST(Order, AViewHoldsUpOnlyWhatConflictsWithIt) {
  TaskManager manager{cpu_only()};
  const auto buffer = manager.allocate<int>(4);
  Task writer;
  {
    const auto view = buffer.slice(0, 2).read();
    writer = manager.fill(buffer, 1);
    manager.spawn([](ConstInts) {}, in(manager.allocate<int>(1))).wait();
    EXPECT_FALSE(writer.done());
    EXPECT_EQ(view[0], 0);
    EXPECT_NE(manager.describe_pending().find("waits for view"), std::string::npos);
  }
  buffer.write()[3] = 5;
  EXPECT_EQ(contents(buffer), (std::vector{1, 1, 1, 5}));
  EXPECT_EQ(manager.describe_pending(), "");
}

TEST(Order, IterateCoversEachIndexOnce) {
  TaskManager manager{cpu_only(3)};
  for (const Range range :
       {Range{1}, Range{100003}, Range{5000, 2}, Range{3, 701}, Range{7, 5, 3}, Range{4, 0}}) {
    const auto counts = manager.allocate<int>(range.count());
    manager.iterate(
        [range](Block block, Ints count) {
          for (std::size_t z = block.begin[2]; z < block.end[2]; ++z) {
            for (std::size_t y = block.begin[1]; y < block.end[1]; ++y) {
              for (std::size_t x = block.begin[0]; x < block.end[0]; ++x) {
                ++count[(z * range[1] + y) * range[0] + x];
              }
            }
          }
        },
        range, inout(counts));
    EXPECT_EQ(contents(counts), std::vector<int>(range.count(), 1));
  }
}

TEST(Order, ARangeAbove32BitsHasTheRightIndices) {
  TaskManager manager{cpu_only(3)};
  const std::uint64_t size = (std::uint64_t{1} << 33) + 5;
  const auto count = manager.allocate<std::uint64_t>(1);
  const auto last = manager.allocate<std::uint64_t>(1);
  manager.iterate(
      [](Block block, std::span<std::uint64_t> seen, std::span<std::uint64_t> end) {
        seen[0] = block.end[0] - block.begin[0];
        end[0] = block.end[0];
      },
      size, reduce(count, sum), reduce(last, maximum));
  EXPECT_EQ(count.read()[0], size);
  EXPECT_EQ(last.read()[0], size);
}

TEST(Order, FillTakesAnyElement) {
  TaskManager manager{cpu_only()};
  using Triple = std::array<int, 3>;
  const auto buffer = manager.allocate<Triple>(50001);
  manager.fill(buffer.slice(1, 50000), {1, 2, 3});
  const auto view = buffer.read();
  EXPECT_EQ(view[0], Triple{});
  EXPECT_EQ(std::count(view.begin(), view.end(), Triple{1, 2, 3}), 50000);
}

TEST(Order, ArgumentsArriveByValue) {
  TaskManager manager{cpu_only()};
  std::string seen;
  const Param<int> param{4};
  manager
      .spawn(
          [&](std::unique_ptr<int> owned, const std::string& text, float number, int late,
              Ints scratch) {
            seen = text + std::to_string(*owned + static_cast<int>(number) + late + scratch.size());
          },
          std::make_unique<int>(1), "sum ", 2, param, local<int>(8))
      .wait();
  EXPECT_EQ(seen, "sum 15");
}

TEST(Order, BlockingIoLeavesTheWorkersFree) {
  TaskManager manager{cpu_only(1)};
  Gate gate;
  for (int turn = 0; turn < 5; ++turn) {
    manager.spawn_io([&] { gate.pass(); });
  }
  gate.await_arrivals(5);
  manager.spawn([&] { gate.open(); });
  manager.wait();
  EXPECT_EQ(manager.stats().cpu_tasks, 6U);
}

TEST(Order, ManyThreadsSubmitAtOnce) {
  TaskManager manager{cpu_only()};
  const auto count = manager.allocate<int>(1);
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int turn = 0; turn < 2000; ++turn) {
          manager.spawn([](Ints value) { ++value[0]; }, inout(count));
        }
        manager.wait();
      });
    }
  }
  EXPECT_EQ(count.read()[0], 8000);
}

TEST(Misuse, IsRefusedAtSubmission) {
  TaskManager manager{cpu_only()};
  TaskManager other{cpu_only()};
  const auto buffer = manager.allocate<int>(10);
  const auto two = [](ConstInts, Ints) {};
  const auto loop = [](Block, ConstInts, Ints) {};
  constexpr ErrorCode bad = ErrorCode::invalid_argument;
  EXPECT_TRUE(fails(bad, {"1 and 2 overlap"},
                    [&] { manager.spawn(two, in(buffer.slice(0, 6)), out(buffer.slice(5, 5))); }));
  EXPECT_TRUE(fails(bad, {"overlap"},
                    [&] { manager.iterate(loop, 10, split(in(buffer)), split(out(buffer))); }));
  EXPECT_TRUE(
      fails(bad, {"another TaskManager"}, [&] { other.spawn(two, in(buffer), out(buffer)); }));
  EXPECT_TRUE(fails(bad, {"never given memory"},
                    [&] { manager.spawn(two, in(buffer), out(Buffer<int>())); }));
  EXPECT_TRUE(fails(bad, {"slice(8, 3)", "10"}, [&] { static_cast<void>(buffer.slice(8, 3)); }));
  EXPECT_TRUE(fails(bad, {"-1"}, [&] { manager.allocate<int>(-1); }));
  EXPECT_TRUE(fails(bad, {"2.5"}, [&] { manager.spawn([](int) {}, 2.5); }));
  EXPECT_TRUE(fails(bad, {"too many"}, [&] {
    manager.iterate([](Block) {}, Range{1UL << 40, 1UL << 40});
  }));
  const auto second = manager.allocate<int>(10);
  EXPECT_TRUE(fails(bad, {"argument 2", "reduce()"},
                    [&] { manager.iterate(loop, 10, split(in(buffer)), out(second)); }));
  EXPECT_TRUE(fails(bad, {"10 elements", "11"},
                    [&] { manager.iterate(loop, 11, split(in(buffer)), split(out(second))); }));
  EXPECT_TRUE(fails(bad, {"halo"}, [&] {
    manager.iterate(loop, 10, split(in(buffer)), split(out(second), {.halo = 1}));
  }));
  EXPECT_TRUE(fails(ErrorCode::out_of_memory, {"allocate"},
                    [&] { manager.allocate<double>(SIZE_MAX / 4); }));
  EXPECT_TRUE(fails(ErrorCode::unsupported, {"no device"},
                    [&] { manager.create_task([] {}).on(Target::device).spawn(); }));
  EXPECT_TRUE(fails(ErrorCode::not_found, {"\"nothing\""},
                    [&] { static_cast<void>(manager.find_task("nothing")); }));
  manager.spawn(two, in(buffer), out(buffer));
  manager.wait();
  EXPECT_EQ(manager.stats().cpu_tasks, 1U);
}

struct alignas(256) Wide {
  int value = 0;
};

TEST(Alignment, HoldsForValuesParamsAndLocalMemory) {
  TaskManager manager{cpu_only()};
  std::atomic<int> aligned{0};
  const auto count = [&](const char& /*odd*/, const Wide& value, const Wide& param,
                         std::span<char> /*odd*/, std::span<Wide> scratch) {
    for (const Wide* volatile place : {&value, &param, &std::as_const(scratch[0])}) {
      aligned += reinterpret_cast<std::uintptr_t>(place) % alignof(Wide) == 0 ? 1 : 0;
    }
  };
  const Kernel kernel = manager.register_task("count", count);
  const Param<Wide> param;
  const auto submit = [&] {
    manager.spawn(kernel, 'a', Wide{}, param, local<char>(3), local<Wide>(2));
  };
  for (int turn = 0; turn < 20; ++turn) {
    submit();
  }
  const Graph inner = manager.record(submit);
  const Graph outer = manager.record([&] { inner.replay(20); });
  outer.replay();
  manager.wait();
  EXPECT_EQ(aligned, 3 * 40);
}

TEST(Misuse, LocalMemoryPastAnyMachinesIsRefused) {
  TaskManager manager{cpu_only()};
  for (const std::size_t count : {(std::size_t{1} << 62) + 4, std::size_t{1} << 50}) {
    EXPECT_TRUE(fails(ErrorCode::limit_exceeded, {"local memory", "argument 1"},
                      [&] { manager.spawn([](std::span<float>) {}, local<float>(count)).wait(); }));
  }
}

}  // namespace
}  // namespace ceria::test
