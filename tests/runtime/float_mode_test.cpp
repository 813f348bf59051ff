#include "tests/runtime/support.hpp"

#include <cfenv>
#include <limits>

namespace ceria::test {
namespace {

/// Puts the test's own mode back.
struct FloatMode : testing::Test {
  void TearDown() override { std::fesetenv(FE_DFL_ENV); }

  TaskManager manager{cpu_only()};
};

/// The rounding mode that arithmetic really uses, which `fegetround` reads from the x87 only.
bool rounds_up() {
  const volatile float tiny = 1e-20F;
  return 1 + tiny > 1 && std::fegetround() == FE_UPWARD;
}

TEST_F(FloatMode, ATaskRunsInItsSubmitters) {
  std::atomic<int> up{0};
  const auto count = [&] { up += rounds_up() ? 1 : 0; };
  const Graph graph = manager.record([&] {
    manager.spawn(count);
    manager.spawn_io(count);
  });
  const auto submit_each_kind = [&] {
    manager.spawn(count);
    manager.spawn_io(count);
    manager.spawn([&] { manager.spawn(count); });
    manager.iterate(
        [&](Block block) {
          up += rounds_up() ? static_cast<int>(block.end[0] - block.begin[0]) : 0;
        },
        100'000);
    graph.replay(2);
  };
  std::fesetround(FE_UPWARD);
  submit_each_kind();
  std::fesetround(FE_TONEAREST);
  submit_each_kind();
  manager.wait();
  EXPECT_EQ(up, 100'007);
}

TEST_F(FloatMode, ATasksChangesEndWithIt) {
  TaskManager single{cpu_only(1)};
  bool changed = false;
  single.spawn([] { std::fesetround(FE_UPWARD); }).wait();
  single
      .spawn([&] {
        single.spawn([] { std::fesetround(FE_UPWARD); }).wait();
        changed = std::fegetround() != FE_TONEAREST;
      })
      .wait();
  EXPECT_FALSE(changed);
}

TEST_F(FloatMode, AReductionIsCombinedInIt) {
  const auto total = manager.allocate<float>(1);
  manager.fill(total, 1.F);
  std::fesetround(FE_UPWARD);
  manager.spawn([](std::span<float> part) { part[0] = 1e-20F; }, reduce(total, sum));
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(total.read()[0], 1 + 0x1p-23F);
  std::fesetround(FE_TOWARDZERO);
  manager.spawn([](std::span<float> part) { part[0] = -1e-20F; }, reduce(total, sum));
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(total.read()[0], 1.F);
}

#if defined(__x86_64__)
TEST_F(FloatMode, FlushingToZeroIsPartOfIt) {
  constexpr unsigned flush_to_zero = 0x8000;
  float half = 1;
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | flush_to_zero);
  const Task task = manager.spawn([&] {
    const volatile float least = std::numeric_limits<float>::min();
    half = least / 2;
  });
  std::fesetenv(FE_DFL_ENV);
  task.wait();
  EXPECT_EQ(half, 0.F);
}
#endif

}  // namespace
}  // namespace ceria::test
