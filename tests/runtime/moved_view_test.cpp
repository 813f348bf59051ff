#include "TaskManager/base/tuning.hpp"
#include "tests/runtime/support.hpp"

namespace ceria::test {
namespace {

struct MovedView : testing::Test {
  /// Holds the view for longer than a wait goes unchecked, and then uses it.
  static void write_late(const View<int>& view) {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    view[0] = 20;
  }
  Task double_cell() {
    return manager->spawn([](Ints value) { value[0] *= 2; }, inout(cell));
  }

  std::unique_ptr<TaskManager> manager = std::make_unique<TaskManager>(cpu_only());
  Buffer<int> cell = manager->allocate<int>(1);
};

TEST_F(MovedView, LastsInATaskWhileItsOpenerWaits) {
  manager->spawn_io([view = cell.write()] { write_late(view); });
  double_cell().wait();
  EXPECT_EQ(cell.read()[0], 40);

  manager->spawn_io([view = std::make_shared<View<int>>(cell.write())] { write_late(*view); });
  EXPECT_EQ(cell.read()[0], 20);
}

TEST_F(MovedView, LastsOnAnotherThread) {
  const std::jthread holder(
      [view = cell.write()]() mutable { write_late(View<int>(std::move(view))); });
  double_cell();
  manager->wait();
  EXPECT_EQ(cell.read()[0], 40);
}

TEST_F(MovedView, IsNoLongerItsOpenersHoweverLongAnotherThreadKeepsIt) {
  const std::jthread holder([view = cell.write()]() mutable {
    const View<int> own = std::move(view);
    std::this_thread::sleep_for(std::chrono::nanoseconds(detail::tuning::stalled_wait));
    write_late(own);
  });
  double_cell();
  manager->wait();
  EXPECT_EQ(cell.read()[0], 40);
}

TEST_F(MovedView, IsNotClosedByTheManagersDestructor) {
  manager->spawn_io([view = cell.write()] { write_late(view); });
  double_cell();
  manager.reset();
  EXPECT_EQ(cell.read()[0], 40);
}

TEST_F(MovedView, ThatNobodyElseHasIsStillADeadlock) {
  auto view = std::make_unique<View<int>>(cell.write());
  (*view)[0] = 1;
  const Task blocked = double_cell();
  EXPECT_TRUE(fails(ErrorCode::deadlock, {"view"}, [&] { blocked.wait(); }));
  manager.reset();
  EXPECT_EQ(cell.read()[0], 2);
}

}  // namespace
}  // namespace ceria::test
