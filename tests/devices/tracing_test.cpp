#include "Gpu/untimed_launches.hpp"
#include "tests/runtime/support.hpp"
#include "tests/support/fake_device.hpp"
#include "tests/support/run_program.hpp"

namespace ceria::test {
namespace {

using Times = std::vector<std::pair<std::int64_t, std::int64_t>>;

Times placed(const Times& expected, std::int64_t from, std::int64_t until, std::int64_t ready) {
  std::vector<detail::trace::Slice> slices;
  for (const auto& [enqueued, end] : expected) {
    slices.push_back({enqueued, end});
  }
  detail::trace::place_untimed(slices, from, until, ready);
  Times times;
  for (const detail::trace::Slice& slice : slices) {
    times.emplace_back(slice.begin, slice.end);
  }
  return times;
}

TEST(UntimedLaunches, FillTheGapOfAQueueThatWasNeverIdle) {
  EXPECT_EQ(placed({{0, 10}, {1, 31}}, 100, 180, 2), (Times{{100, 120}, {120, 180}}));
}

TEST(UntimedLaunches, KeepTheirLengthsWhereTheQueueWaitedForTheHost) {
  EXPECT_EQ(placed({{90, 100}, {150, 160}}, 100, 300, 290), (Times{{100, 110}, {150, 160}}));
}

TEST(UntimedLaunches, NeverReachPastTheNextTimedOne) {
  EXPECT_EQ(placed({{0, 40}, {0, 40}}, 100, 140, INT64_MAX), (Times{{100, 120}, {120, 140}}));
  EXPECT_EQ(placed({{150, 160}}, 100, 140, INT64_MAX).front().first, 140);
}

struct ChainTrace : testing::Test {
  /// Traces a chain of launches that is all submitted before any of it can start.
  void trace(int length, std::chrono::microseconds each) {
    const fake::Device device;
    device.add_kernel("step", {fake::buffer<int>()}, [each](const fake::Call& call) {
      const auto end = std::chrono::steady_clock::now() + each;
      while (std::chrono::steady_clock::now() < end) {
      }
      ++call.buffer<int>(0)[0];
    });
    detail::Settings settings = fake::default_settings();
    settings.trace = folder / "run.json";
    {
      TaskManager manager = fake::make_manager({device}, settings);
      const Kernel step = manager.register_source("// step", "step");
      const auto cell = manager.allocate<int>(1);
      manager.iterate(step, 1, inout(cell)).wait();
      {
        const auto view = cell.write();
        for (int link = 1; link < length; ++link) {
          manager.iterate(step, 1, inout(cell));
        }
      }
      EXPECT_EQ(cell.read()[0], length);
    }
    std::istringstream lines(read_file(folder / "run.json"));
    for (std::string line; std::getline(lines, line);) {
      slices += line.find(R"("name":"step")") != std::string::npos ? 1 : 0;
      estimated += line.find(R"("estimated":1)") != std::string::npos ? 1 : 0;
    }
  }

  TemporaryFolder folder;
  int slices = 0;
  int estimated = 0;
};

TEST_F(ChainTrace, HasEveryShortLaunchButTimesFewOfThem) {
  trace(2000, std::chrono::microseconds(1));
  EXPECT_EQ(slices, 2000);
  EXPECT_GT(estimated, 1000);
  EXPECT_LE(estimated, 2000 - 2000 / 32);
}

TEST_F(ChainTrace, TimesEveryLongLaunch) {
  trace(50, std::chrono::microseconds(500));
  EXPECT_EQ(slices, 50);
  EXPECT_EQ(estimated, 0);
}

}  // namespace
}  // namespace ceria::test
