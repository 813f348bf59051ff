#include "tests/devices/cells.hpp"

namespace ceria::test {
namespace {

using Out = Cells;
INSTANTIATE_TEST_SUITE_P(On, Out, each_device, device_name);

TEST_P(Out, KeepsWhatTheKernelLeavesUnwritten) {
  std::vector<int> other = all(3);
  run("raise_all", inout(manager().wrap(other)));
  manager().wait();  // its device memory is free for the next buffer
  std::vector<int> values = all(7);
  run("clear_inside", out(manager().wrap(values)));
  manager().wait();
  EXPECT_EQ(values, framed(7));
}

TEST_P(Out, KeepsWhatACpuTaskLeavesOfADevicesResult) {
  const auto values = manager().allocate<int>(size);
  run("raise_all", inout(values));
  manager().spawn([](Ints cells) { std::ranges::fill(cells.subspan(1, size - 2), -1); },
                  out(values));
  EXPECT_EQ(contents(values), framed(1));
}

TEST_P(Out, KeepsThemInAReplayAndInThePiecesOfALoop) {
  std::vector<int> values = all(7);
  const auto buffer = manager().wrap(values);
  const Graph graph = manager().record([&] {
    run("clear_inside", out(buffer));
    run("raise_all", inout(buffer));
  });
  graph.replay(3);
  std::vector<int> expected = all(0);
  expected.front() = expected.back() = 10;
  EXPECT_EQ(contents(buffer), expected);

  run("raise_all", inout(buffer));
  manager().iterate([](Block /*block*/, Ints /*part*/) {}, size, split(out(buffer)));
  EXPECT_EQ(buffer.read().back(), 11);
}

TEST_P(Out, TurnsSpoiledElementsToZero) {
  for (const bool on_device : {true, false}) {
    std::vector<int> values = all(7);
    const auto buffer = manager().wrap(values);
    manager().spawn([](Ints) { throw Boom(); }, inout(buffer.slice(0, 5)));
    if (on_device) {
      run("clear_inside", out(buffer));
    } else {
      manager().spawn([](Ints cells) { std::ranges::fill(cells.subspan(1, size - 2), -1); },
                      out(buffer));
    }
    std::vector<int> expected = framed(7);
    expected.front() = 0;
    EXPECT_EQ(contents(buffer), expected);
    EXPECT_THROW(manager().wait(), Boom);
  }
}

}  // namespace
}  // namespace ceria::test
