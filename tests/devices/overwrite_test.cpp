// What moves no old values: discard, fill and copy.

#include "tests/devices/cells.hpp"

namespace ceria::test {
namespace {

using Overwrite = Cells;
INSTANTIATE_TEST_SUITE_P(On, Overwrite, each_device, device_name);

TEST_P(Overwrite, DiscardMovesNothingEitherWay) {
  std::vector<int> from = all(2);
  std::vector<int> to = all(7);
  const auto target = manager().wrap(to);
  run("double_into", in(manager().wrap(from)), discard(target)).wait();
  EXPECT_EQ(manager().stats().bytes_uploaded, size * sizeof(int));
  manager().spawn([](Ints cells) { std::ranges::fill(cells, 5); }, discard(target));
  manager().wait();
  EXPECT_EQ(manager().stats().bytes_downloaded, 0U);
  EXPECT_EQ(to, all(5));
}

TEST_P(Overwrite, ACopyRunsWhereItsDataLies) {
  const auto from = manager().allocate<int>(size);
  const auto to = manager().allocate<int>(size);
  std::ranges::copy(counting(size), from.write().begin());
  manager().copy(from, to).wait();
  EXPECT_EQ(manager().stats().device_tasks, 0U);
  EXPECT_EQ(contents(to), counting(size));

  run("raise_all", inout(from));
  manager().copy(Buffer<const int>(from), to);
  manager().copy(to.slice(501, 3), to.slice(1, 3)).wait();
  EXPECT_EQ(manager().stats().device_tasks, 3U);
  EXPECT_EQ(manager().stats().bytes_uploaded, size * sizeof(int));
  EXPECT_EQ(manager().stats().bytes_downloaded, 0U);
  EXPECT_EQ(contents(to.slice(0, 5)), (std::vector{1, 502, 503, 504, 5}));
}

TEST_P(Overwrite, ACopyIsReplayedWithTheKernelsAroundIt) {
  const auto now = manager().allocate<int>(size);
  const auto next = manager().allocate<int>(size);
  const Graph step = manager().record([&] {
    run("raise_all", inout(now));
    run("double_into", in(now), discard(next));
    manager().copy(next, now);
  });
  step.replay(4).wait();
  EXPECT_EQ(manager().stats().cpu_tasks, 0U);
  EXPECT_EQ(contents(now), all(30));
}

TEST_P(Overwrite, ACopyPassesAFailureOnAndMendsItsDestination) {
  const auto good = manager().allocate<int>(size);
  const auto bad = manager().allocate<int>(size);
  const auto other = manager().allocate<int>(size);
  run("raise_all", inout(good));
  manager().spawn([](Ints) { throw Boom(); }, inout(bad));
  manager().copy(bad, other);
  manager().copy(good, bad);
  EXPECT_THROW(contents(other), Boom);
  EXPECT_EQ(contents(bad), all(1));
}

TEST(Copy, TakesAnySizeOnManyWorkersAndRefusesWhatDoesNotFit) {
  TaskManager manager{cpu_only(3)};
  const std::vector<int> from = counting(300'001);
  const auto to = manager.allocate<int>(from.size());
  manager.copy(manager.wrap(from), to);
  EXPECT_EQ(contents(to), from);
  manager.copy(to.slice(0, 0), to.slice(0, 0)).wait();

  const auto refused = [&](const Buffer<int>& source, const Buffer<int>& target, const char* why) {
    return fails(ErrorCode::invalid_argument, {"copy", why}, [&] { manager.copy(source, target); });
  };
  EXPECT_TRUE(refused(to.slice(0, 4), to.slice(10, 5), "4 elements and the destination 5"));
  EXPECT_TRUE(refused(to.slice(0, 4), to.slice(3, 4), "overlap"));
  EXPECT_TRUE(refused(to, to, "overlap"));
  EXPECT_TRUE(refused({}, to, "never given memory"));
}

}  // namespace
}  // namespace ceria::test
