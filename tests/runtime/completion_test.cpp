#include "tests/runtime/support.hpp"

namespace ceria::test {
namespace {

TEST(Completion, KeepsSuccessorsWaitingButNoWorkerOrSubmitter) {
  TaskManager manager{{.cpu_workers = 1, .devices = "none", .max_pending = 16}};
  const Buffer<int> cells = manager.allocate<int>(200);
  std::vector<std::pair<Ints, Completion>> waiting;
  Gate arrivals;
  arrivals.open();
  const auto park = [&](Ints cell) {
    waiting.emplace_back(cell, defer());
    arrivals.pass();
  };
  for (int i = 0; i < 200; ++i) {
    manager.spawn(park, out(cells.slice(i, 1)));
  }
  int total = 0;
  const Task adding = manager.spawn(
      [&](ConstInts all) { total = std::accumulate(all.begin(), all.end(), 0); }, in(cells));
  arrivals.await_arrivals(200);
  for (auto& [cell, completion] : waiting) {
    EXPECT_FALSE(adding.done());
    cell[0] = 2;
    completion.finish();
  }
  adding.wait();
  EXPECT_EQ(total, 400);
}

TEST(Completion, HoldsUpTheRestOfAReplay) {
  TaskManager manager{cpu_only()};
  const Buffer<int> cell = manager.allocate<int>(1);
  std::jthread outside;
  const auto add_later = [&](Ints value) {
    outside = std::jthread([value, completion = defer()]() mutable {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      ++value[0];
      completion.finish();
    });
  };
  const Graph graph = manager.record([&] {
    manager.spawn(add_later, inout(cell));
    manager.spawn([](Ints value) { value[0] *= 2; }, inout(cell));
  });
  graph.replay(3);
  EXPECT_EQ(cell.read()[0], 14);
}

TEST(Completion, FailsItsTaskOnRequestOrWhenLost) {
  TaskManager manager{cpu_only()};
  const Buffer<int> cell = manager.allocate<int>(1);
  manager.spawn([](Ints) { defer().finish(std::make_exception_ptr(Boom())); }, out(cell));
  EXPECT_THROW(contents(cell), Boom);
  EXPECT_TRUE(fails(ErrorCode::cancelled, {"Completion"},
                    [&] { manager.spawn([] { const Completion lost = defer(); }).wait(); }));
  EXPECT_TRUE(fails(ErrorCode::invalid_state, {"defer"}, [] { defer().finish(); }));
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, {"reduce"}, [&] {
    manager.spawn([](Ints) { defer().finish(); }, reduce(manager.allocate<int>(1), sum)).wait();
  }));
}

TEST(OnSkip, StandsInForEachRunThatIsSkipped) {
  TaskManager manager{cpu_only()};
  const Buffer<int> cell = manager.allocate<int>(1);
  std::atomic<int> runs = 0;
  std::atomic<int> skips = 0;
  auto task = manager.create_task([&](ConstInts) { ++runs; }).on_skip([&](const auto& cause) {
    EXPECT_THROW(std::rethrow_exception(cause), Boom);
    ++skips;
  });
  const Graph graph = manager.record([&] { task.spawn(in(cell)); });
  graph.replay(2).wait();
  const Task failed = manager.spawn([](Ints) { throw Boom(); }, out(cell));
  EXPECT_THROW(task.spawn(in(cell)).wait(), Boom);
  EXPECT_THROW(graph.replay(3).wait(), Boom);
  EXPECT_EQ(skips, 4);

  manager.fill(cell, 1);
  const Graph held = manager.record([&] {
    graph.replay();
    manager.create_task([] {}).wait_for(failed).spawn();
  });
  EXPECT_THROW(held.replay(5).wait(), Boom);
  EXPECT_EQ(skips, 4);
  EXPECT_EQ(runs, 7);

  task.on_skip([&](const auto& cause) {
    EXPECT_TRUE(fails(ErrorCode::cancelled, {"replay"}, [&] { std::rethrow_exception(cause); }));
    ++skips;
  });
  const Graph cancellable = manager.record([&] { task.spawn(in(cell)); });
  {
    const auto view = cell.write();
    EXPECT_TRUE(cancellable.replay(5).cancel());
  }
  manager.spawn([](Ints) {}, out(cell)).wait();
  EXPECT_EQ(skips, 9);
  EXPECT_EQ(runs, 7);
}

}  // namespace
}  // namespace ceria::test
