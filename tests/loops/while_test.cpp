// `replay_while`, on every kind of processor.
#include "tests/loops/loops.hpp"

#include <nlohmann/json.hpp>

#include <fstream>

namespace ceria::test {
namespace {

class While : public OnEach {
 protected:
  /// The flag changes in the middle of a round, whose rest must still run.
  Graph counting(const Buffer<int>& left, const Buffer<int>& values) {
    return manager().record([&] {
      task("add").iterate(values.size(), values, 1);
      task("count_down").spawn(left);
      task("add").iterate(values.size(), values, 10);
    });
  }
};

TEST_P(While, RunsUntilTheFlagIsZeroWithoutFetchingIt) {
  const auto left = manager().allocate<int>(1);
  const auto values = manager().allocate<int>(300);
  const Graph graph = counting(left, values);
  for (const int rounds : {0, 1, 2, 11, 12, 13, 24, 500}) {
    manager().fill(values, 0);
    manager().fill(left, rounds);
    const Stats before = manager().stats();
    graph.replay_while(left, SIZE_MAX).wait();
    EXPECT_EQ(manager().stats().bytes_downloaded, before.bytes_downloaded);
    EXPECT_EQ(contents(values), first(300, 11 * rounds, 300));
  }
}

TEST_P(While, RunsAtMostSoManyRounds) {
  const auto left = cell(10'000);
  const auto values = manager().allocate<int>(1);
  const Graph graph = counting(left, values);
  manager().wait();
  const auto before = manager().stats().device_tasks;
  int rounds = 0;
  for (const int most : {0, 1, 2, 3, 12, 24, 25, 100}) {
    graph.replay_while(left, most).wait();
    rounds += most;
    EXPECT_EQ(values.read()[0], 11 * rounds);
    EXPECT_EQ(left.read()[0], 10'000 - rounds);
    EXPECT_EQ(manager().stats().device_tasks - before, on_device() ? 3U * rounds : 0U);
  }
}

TEST_P(While, TheFlagIsOfAnyWidthAndNeedNotBeInTheGraph) {
  const auto values = manager().allocate<int>(1);
  const Graph graph = counting(cell(0), values);
  const auto flags = manager().allocate<std::uint8_t>(3);
  flags.write()[1] = 1;
  graph.replay_while(holding(std::uint64_t{1} << 40), 3);
  graph.replay_while(flags.slice(1, 1), 4);
  graph.replay_while(flags.slice(2, 1), 100);
  graph.replay_while(holding(true), 2);
  EXPECT_EQ(values.read()[0], 99);
}

TEST_P(While, FillsCopiesAndSumsStopWithIt) {
  const auto values = manager().allocate<int>(1001);
  const auto copied = manager().allocate<int>(1001);
  const auto scratch = manager().allocate<int>(1001);
  const auto sum = manager().allocate<double>(1);
  const auto items = manager().allocate<int>(1);
  const auto going = manager().allocate<char>(1);
  const Graph graph = manager().record([&] {
    manager().copy(values.slice(1, 999), copied.slice(2, 999));
    manager().fill(scratch, 5);
    task("add").iterate(1001, values, 1);
    manager().fill(sum, 0.0);
    task("total").iterate(1001, values, reduce(sum, ceria::sum));
    task("count").iterate(7, reduce(items, ceria::sum));
    task("is_below").spawn(sum, 20'000, going);
    task("add").iterate(1001, scratch, 1);
    task("add").iterate(1001, copied, 100);
  });
  manager().fill(scratch, 77);
  graph.replay_while(going, 1000);
  EXPECT_EQ(contents(scratch), first(1001, 77, 1001));
  manager().fill(going, 1);
  graph.replay_while(going, 1000);
  EXPECT_EQ(sum.read()[0], 20 * 1001);
  EXPECT_EQ(items.read()[0], 20 * 7);
  EXPECT_EQ(contents(scratch), first(1001, 6, 1001));
  EXPECT_EQ(contents(copied.slice(2, 999)), first(999, 119, 999));
}

TEST_P(While, ARoundMayHaveCallables) {
  const auto left = cell(9);
  int calls = 0;
  const Graph graph = manager().record([&] {
    task("count_down").spawn(left);
    manager().spawn([&](int /*left*/) { ++calls; }, value_of(left));
  });
  graph.replay_while(left, 4).wait();
  EXPECT_EQ(calls, 4);
  graph.replay_while(left, 100).wait();
  EXPECT_EQ(calls, 9);
}

TEST_P(While, NestsInRecordingsAndInItself) {
  const auto outer = cell(4);
  const auto inner = manager().allocate<int>(1);
  const auto values = manager().allocate<int>(5);
  const Graph solve = counting(inner, values);
  const Graph step = manager().record([&] {
    manager().copy(outer, inner);
    solve.replay_while(inner, 3);
    task("count_down").spawn(outer);
  });
  EXPECT_NE(step.to_dot().find("replay_while(3)"), std::string::npos);
  step.replay(2);
  EXPECT_EQ(contents(values), first(5, 66, 5));
  manager().record([&] { step.replay_while(outer, 50); }).replay(2);
  EXPECT_EQ(contents(values), first(5, 99, 5));
}

TEST_P(While, ItsTasksMayHaveLateArguments) {
  const auto left = cell(5);
  const auto values = manager().allocate<int>(6);
  Param<int> step{-1};
  const Graph graph = manager().record([&] {
    task("add").iterate(up_to(6, left), values, value_of(left));
    task("add").spawn(left, step);
  });
  graph.replay_while(left, 100).wait();
  EXPECT_EQ(manager().stats().bytes_downloaded, 0U);
  EXPECT_EQ(contents(values), (std::vector{15, 14, 12, 9, 5, 0}));
  step.set(1);
  manager().fill(left, 1);
  // The flag would never be 0, but the round that has the fault ends the loop.
  const Graph endless = manager().record([&] {
    graph.replay();
    manager().copy(values.slice(0, 1), left);
  });
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"up_to() is 16"},
                         [&] { endless.replay_while(left, SIZE_MAX).wait(); }));
  EXPECT_THROW(static_cast<void>(left.read()), Error);
  manager().fill(values, 0);
  manager().fill(left, 2);
  step.set(-1);
  graph.replay_while(left, 100);
  EXPECT_EQ(contents(values), (std::vector{3, 2, 0, 0, 0, 0}));
}

TEST_P(While, ASpoiledFlagSpoilsAllThatTheLoopWrites) {
  const auto left = manager().allocate<int>(1);
  const auto values = manager().allocate<int>(1);
  const Graph graph = counting(left, values);
  manager().spawn([](Ints /*flag*/) { throw std::runtime_error("no flag"); }, out(left));
  EXPECT_THROW(graph.replay_while(left, SIZE_MAX).wait(), std::runtime_error);
  EXPECT_THROW(static_cast<void>(values.read()), std::runtime_error);
}

TEST_P(While, AFailureBesideTheFlagLetsTheLoopGoOn) {
  const auto left = cell(30);
  const auto values = manager().allocate<int>(1);
  const Graph graph = counting(left, values);
  manager().spawn([](Ints /*values*/) { throw std::runtime_error("no values"); }, out(values));
  EXPECT_THROW(graph.replay_while(left, 20).wait(), std::runtime_error);
  EXPECT_EQ(left.read()[0], 10);
}

TEST_P(While, NoLaunchSeesWhatAFaultHasLeft) {
  if (GetParam() == "opencl") {
    GTEST_SKIP() << "a driver's code does not check this access";
  }
  for (int rounds = 2; rounds < 36; ++rounds) {  // so that one is the last of a stretch
    const auto left = cell(rounds);
    const auto next = manager().allocate<int>(3);
    const Graph graph = manager().record([&] {
      task("walk").spawn(inout(next));  // would never end after the fault
      task("tangle_at_last").spawn(inout(next), inout(left));
    });
    EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"next"},
                           [&] { graph.replay_while(left, 1000).wait(); }));
  }
}

TEST_P(While, ASkippedLoopTellsAHandlerOnce) {
  const auto left = manager().allocate<int>(1);
  int told = 0;
  const Graph graph = manager().record([&] {
    manager().create_task([] {}).on_skip([&](const std::exception_ptr&) { ++told; }).spawn();
  });
  manager().spawn([](Ints /*flag*/) { throw std::runtime_error("no flag"); }, out(left));
  EXPECT_THROW(graph.replay_while(left, SIZE_MAX).wait(), std::runtime_error);
  EXPECT_EQ(told, 1);
}

TEST_P(While, ItsDataMayBeEvictedOrTooLargeForOneBatch) {
  start({.device_memory = 1 << 20});
  for (const std::size_t size : {100'000, 200'000}) {
    const auto left = manager().allocate<int>(1);
    const auto values = manager().allocate<int>(size);
    const auto other = manager().allocate<int>(200'000);
    const Graph graph = counting(left, values);
    for (int turn = 0; turn < 3; ++turn) {
      manager().fill(left, 15);
      graph.replay_while(left, 100);
      task("add").iterate(other.size(), other, 1);
    }
    EXPECT_EQ(contents(values), first(size, 3 * 15 * 11, size));
    EXPECT_EQ(contents(other), first(other.size(), 3, other.size()));
  }
}

TEST_P(While, WrappedMemoryWithoutAHandleComesBack) {
  std::vector<int> left{7};
  std::vector<int> values(10);
  const Graph graph = counting(manager().wrap(left), manager().wrap(values));
  const Task loop = graph.replay_while(manager().wrap(left), 100);
  loop.wait();
  EXPECT_EQ(values, first(10, 77, 10));
  EXPECT_EQ(left[0], 0);
}

TEST_P(While, ATraceHasOnlyTheRoundsThatRan) {
  const TemporaryFolder folder;
  start({.trace = folder / "trace.json"});
  {
    const auto left = holding(17);
    counting(left, manager().allocate<int>(1)).replay_while(left, 1000).wait();
  }
  start({});
  std::ifstream file(folder / "trace.json");
  const auto trace = nlohmann::json::parse(file);
  int tasks = 0;
  for (const auto& event : trace.at("traceEvents")) {
    const std::string name = event.value("name", "");
    if (event.value("ph", "") == "X" && (name.starts_with("add") || name == "count_down")) {
      tasks += event.at("args").value("launches", 1);
    }
  }
  EXPECT_EQ(tasks, 3 * 17);
}

TEST_P(While, MistakesAreNamed) {
  const auto two = manager().allocate<int>(2);
  const Graph graph = counting(cell(1), two);
  TaskManager other{{.devices = "none"}};
  for (const auto& [flag, part] :
       {std::pair(two, "a buffer of 2 elements"), std::pair(Buffer<int>(), "never given memory"),
        std::pair(other.allocate<int>(1), "another TaskManager")}) {
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {part},
                           [&, &given = flag] { graph.replay_while(given, 1); }));
  }
}

INSTANTIATE_TEST_SUITE_P(, While, each_processor, own_name);

}  // namespace
}  // namespace ceria::test
