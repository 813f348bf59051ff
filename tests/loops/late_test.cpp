// `value_of` and `up_to`, on every kind of processor.
#include "tests/loops/loops.hpp"

#include <ceria/opencl.hpp>

#include <latch>

namespace ceria::test {
namespace {

using Late = OnEach;

TEST_P(Late, AValueIsTakenInTheTasksPlaceAndNeverComesHome) {
  const auto values = manager().allocate<int>(1000);
  const Buffer<int> term = cell(3);
  task("add").iterate(1000, values, value_of(term));
  task("set").spawn(term, 40);
  task("add").iterate(1000, values, value_of(term)).wait();
  EXPECT_EQ(manager().stats().bytes_downloaded, 0U);
  EXPECT_EQ(contents(values), first(1000, 43, 1000));
}

TEST_P(Late, AValueMayBeAStructAVectorOrANarrowerNumber) {
  struct Line {
    double scale;
    int shift;
  };
  const auto values = manager().allocate<double>(5);
  task("draw").iterate(5, values, value_of(holding(Line{0.5, 2})),
                       value_of(holding(std::array{9.F, 0.25F})), value_of(holding(8.F)));
  EXPECT_EQ(contents(values), (std::vector{10.25, 10.75, 11.25, 11.75, 12.25}));
  const auto wide = manager().allocate<long>(1);
  task("add_long").spawn(wide, value_of(cell(-5)));
  task("add_long").spawn(wide, value_of(holding(4'000'000'000U)));
  EXPECT_EQ(wide.read()[0], 3'999'999'995);
}

TEST_P(Late, AValueThatItsParameterCannotHoldFailsTheTask) {
  const auto values = manager().allocate<int>(1);
  task("add").spawn(values, value_of(holding(7U)));
  EXPECT_EQ(values.read()[0], 7);
  const Task failing = task("add").spawn(values, value_of(holding(4'000'000'000U)));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"term", "cannot hold 4000000000"},
                         [&] { failing.wait(); }));
}

TEST_P(Late, AValueThatACallableCannotHoldFailsTheTask) {
  int seen = 0;
  const auto take = [&](int number) { seen = number; };
  manager().spawn(take, value_of(holding(2.F))).wait();
  EXPECT_EQ(seen, 2);
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"argument 1", "cannot hold 3.5"},
                         [&] { manager().spawn(take, value_of(holding(3.5F))).wait(); }));
  const Param<long> wide{1L << 32};
  const Graph graph = manager().record([&] { manager().spawn(take, wide); });
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, {"cannot hold 4294967296"},
                         [&] { graph.replay().wait(); }));
  EXPECT_EQ(seen, 2);
}

TEST_P(Late, AParentNeedNotDeclareTheCopyOfAValue) {
  const Buffer<int> value = cell(1);
  const Graph twice = manager().record([&] { task("add").spawn(value, value_of(value)); });
  std::latch followed{1};
  manager().spawn([&](std::span<int> /*value*/) { followed.wait(), twice.replay(); }, inout(value));
  twice.replay();
  followed.count_down();
  manager().wait();
  EXPECT_EQ(value.read()[0], 4);
}

TEST_P(Late, AValueMayLieAnywhereInABuffer) {
  const auto all = manager().allocate<int>(10);
  const auto values = manager().allocate<int>(1);
  task("own_index").iterate(10, all);
  task("add").spawn(values, value_of(all.slice(7, 1)));
  EXPECT_EQ(values.read()[0], 7);
}

TEST_P(Late, ATaskThatWritesItsOwnValueSeesTheOldOne) {
  const auto values = manager().allocate<int>(100'000);
  manager().fill(values, 2);
  task("add").iterate(up_to(100'000, cell(100'000)), values, value_of(values.slice(0, 1)));
  EXPECT_EQ(contents(values), first(100'000, 4, 100'000));
  task("add").iterate(up_to(9, values.slice(0, 1)), values, 1);
  EXPECT_EQ(contents(values.slice(0, 6)), (std::vector{5, 5, 5, 5, 4, 4}));
}

TEST_P(Late, ACountMayEndAnywhereInALargeCapacity) {
  constexpr int capacity = (9 << 20) + 3;
  const auto values = manager().allocate<int>(capacity);
  for (const int count : {0, 1000, capacity / 2, capacity - 1}) {
    manager().fill(values, 0);
    task("add").iterate(up_to(capacity, cell(count)), values, 1);
    EXPECT_TRUE(contents(values) == first(count, 1, capacity)) << count;
  }
}

TEST_P(Late, AValueThatIsAnIndexIsChecked) {
  if (GetParam() == "opencl") {
    GTEST_SKIP() << "a driver's code has no checks";
  }
  const auto values = manager().allocate<int>(4);
  task("poke").spawn(values, value_of(cell(3)));
  EXPECT_EQ(values.read()[3], 7);
  const Task failing = task("poke").spawn(values, value_of(cell(4)));
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"values[4]"}, [&] { failing.wait(); }));
}

TEST_P(Late, ACallableGetsTheValueAndTheCount) {
  const auto values = manager().allocate<int>(1000);
  manager().iterate(
      [](Block block, Ints to, int value) {
        std::fill(to.begin() + block.begin[0], to.begin() + block.end[0], value);
      },
      up_to(1000, cell(777)), out(values), value_of(cell(5)));
  manager().spawn([](Ints to, long value) { to[999] = static_cast<int>(value); }, inout(values),
                  value_of(cell(0)));
  EXPECT_EQ(contents(values), first(777, 5, 1000));
}

TEST_P(Late, ANativeCallGetsThemFromTheHost) {
  if (GetParam() != "opencl") {
    GTEST_SKIP() << "this is an opencl_call";
  }
  std::vector<std::size_t> seen;
  const auto call = opencl_call([&](OpenClContext& context, int value) {
    seen.insert(seen.end(), {context.range[0], static_cast<std::size_t>(value)});
  });
  manager().iterate(call, up_to(100, cell(0)), value_of(cell(1))).wait();
  manager().iterate(call, up_to(100, cell(17)), value_of(cell(2))).wait();
  EXPECT_EQ(seen, (std::vector<std::size_t>{17, 2}));
}

TEST_P(Late, ASplitTaskGivesEachPieceTheValue) {
  start({.device_memory = 1 << 20});
  const auto values = manager().allocate<int>(1 << 20);
  task("add").iterate(values.size(), values, value_of(cell(6)));
  EXPECT_EQ(contents(values), first(1 << 20, 6, 1 << 20));
}

TEST_P(Late, ACountGivesJustThatManyWorkItems) {
  for (const int count : {0, 1, 255, 256, 257, 997, 1024}) {
    const auto values = manager().allocate<int>(1024);
    const auto sum = manager().allocate<int>(1);
    const auto before = manager().stats().bytes_downloaded;
    task("add").iterate(up_to(1024, cell(count)), values, 1);
    task("add").group_size(64).iterate(up_to(1024, cell(count)), values, 1).wait();
    EXPECT_EQ(manager().stats().bytes_downloaded, before);
    task("count").iterate(up_to(1024, cell(count)), reduce(sum, ceria::sum));
    EXPECT_EQ(contents(values), first(count, 2, 1024));
    EXPECT_EQ(sum.read()[0], count);
    task("own_size").iterate(up_to(1024, cell(count)), out(values));
    EXPECT_EQ(contents(values), first(count, count, 1024));
    task("own_place").iterate(up_to(1024, cell(count)), out(values));
    EXPECT_EQ(contents(values), first(count, 1, 1024));
  }
}

TEST_P(Late, ACountIsOfAnyIntegerType) {
  const auto values = manager().allocate<int>(300);
  task("add").iterate(up_to(300, holding<std::uint8_t>(200)), values, 1);
  task("add").iterate(up_to(300, holding<std::size_t>(200)), values, 1);
  task("add").iterate(up_to(300, holding<char>(0)), values, 1);
  EXPECT_EQ(contents(values), first(200, 2, 300));
}

TEST_P(Late, AKernelThatCanTellItsGroupsRunsWholeOnes) {
  const auto values = manager().allocate<int>(1024);
  task("own_place").group_size(64).iterate(up_to(1024, cell(65)), out(values));
  EXPECT_EQ(contents(values), first(128, 1, 1024));
  if (GetParam() != "opencl") {
    const Buffer<int> count = cell(300);
    manager().fill(values, 0);
    task("add_within", "loops.cu").iterate(up_to(1000, count), values, 4, value_of(count));
    EXPECT_EQ(contents(values), first(300, 4, 1024));
  }
}

TEST_P(Late, ACountPastTheCapacityFailsTheTaskAndItsReaders) {
  for (const int count : {101, -1}) {
    const auto values = manager().allocate<int>(200);
    const auto sum = manager().allocate<double>(1);
    task("add").iterate(up_to(100, cell(count)), values, 1);
    const Task reader = task("total").iterate(200, values, reduce(sum, ceria::sum));
    EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds,
                           {"add: the count of up_to() is " + std::to_string(count), "100"},
                           [&] { reader.wait(); }));
    EXPECT_THROW(static_cast<void>(values.read()), Error);
  }
  const auto values = manager().allocate<int>(100);
  task("add").iterate(up_to(100, cell(100)), values, 1);
  EXPECT_EQ(contents(values), first(100, 1, 100));
  EXPECT_THROW(task("add").iterate(up_to(0, cell(1)), values, 1).wait(), Error);
}

TEST_P(Late, ASpoiledValueSkipsTheTask) {
  const auto spoiled = manager().allocate<int>(1);
  const auto values = manager().allocate<int>(8);
  manager().spawn([](Ints /*cell*/) { throw std::runtime_error("no value"); }, out(spoiled));
  EXPECT_THROW(task("add").iterate(8, values, value_of(spoiled)).wait(), std::runtime_error);
  EXPECT_THROW(task("own_index").iterate(up_to(8, spoiled), out(values)).wait(),
               std::runtime_error);
}

TEST_P(Late, EachRoundOfAReplayReadsThemAnew) {
  const auto values = manager().allocate<int>(8);
  const auto others = manager().allocate<int>(8);
  const Buffer<int> count = cell(1);
  const Graph graph = manager().record([&] {
    task("add").iterate(up_to(8, count), values, value_of(count));
    task("add").spawn(count, 1);
    task("add").iterate(8, others, 1);
  });
  graph.replay(4).wait();
  EXPECT_EQ(manager().stats().bytes_downloaded, 0U);
  EXPECT_EQ(contents(values), (std::vector{10, 9, 7, 4, 0, 0, 0, 0}));
  EXPECT_TRUE(fails_with(ErrorCode::out_of_bounds, {"is 9"}, [&] { graph.replay(100).wait(); }));
  manager().fill(values, 0);
  manager().fill(others, 0);
  manager().fill(count, 8);
  graph.replay().wait();
  EXPECT_EQ(contents(values), first(8, 8, 8));
  EXPECT_EQ(contents(others), first(8, 1, 8));
}

TEST_P(Late, MistakesAreNamed) {
  const auto two = manager().allocate<int>(2);
  const auto refused = [](const std::string& part, const auto& step) {
    return fails_with(ErrorCode::invalid_argument, {part}, step);
  };
  EXPECT_TRUE(
      refused("a buffer of 2 elements", [&] { task("set").spawn(cell(0), value_of(two)); }));
  EXPECT_TRUE(
      refused("a buffer of 2 elements", [&] { task("add").iterate(up_to(1, two), cell(0), 1); }));
  EXPECT_TRUE(
      refused("never given memory", [&] { task("set").spawn(two, value_of(Buffer<int>())); }));
  EXPECT_TRUE(refused("parameter cell", [&] { task("set").spawn(value_of(cell(0)), 1); }));
  EXPECT_TRUE(refused("cannot be cut",
                      [&] { task("add").iterate(up_to(2, cell(1)), split(inout(two)), 1); }));
}

INSTANTIATE_TEST_SUITE_P(, Late, each_processor, own_name);

}  // namespace
}  // namespace ceria::test
