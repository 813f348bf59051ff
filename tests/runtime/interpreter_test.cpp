// What the library offers to the bindings of an interpreted language.

#include "support.hpp"

#include <ceria/detail/interpreter.hpp>

namespace ceria::test {
namespace {

using detail::Interruptible;
using detail::Pending;

/// Whether `wait` is ended by the third poll.
template <class Wait>
bool is_interrupted(Wait wait) {
  int polls = 0;
  const std::function<void()> poll = [&] {
    if (++polls == 3) {
      throw Boom();
    }
  };
  const Interruptible scope(&poll);
  try {
    wait();
  } catch (const Boom&) {
    return true;
  }
  return false;
}

TEST(Interpreter, APollEndsEachKindOfWaitAndTheTasksGoOn) {
  TaskManager manager(cpu_only());
  std::vector<int> values(4);
  const Buffer<int> buffer = manager.wrap(values);
  Gate gate;
  const Task task = manager.spawn([&](Ints all) { gate.pass(), all[0] = 7; }, inout(buffer));
  EXPECT_TRUE(is_interrupted([&] { task.wait(); }));
  EXPECT_TRUE(is_interrupted([&] { manager.wait(); }));
  EXPECT_TRUE(is_interrupted([&] { return buffer.write(); }));
  EXPECT_TRUE(is_interrupted([&] { buffer.release(); }));
  gate.open();
  manager.spawn([](Ints all) { ++all[0]; }, inout(buffer));
  manager.wait();
  EXPECT_EQ(values[0], 8);
}

TEST(Interpreter, APollEndsASubmissionThatIsHeldBack) {
  TaskManager manager({.cpu_workers = 1, .devices = "none", .max_pending = 8});
  const Buffer<int> count = manager.allocate<int>(1);
  Gate gate;
  int submitted = 0;
  EXPECT_TRUE(is_interrupted([&] {
    for (; submitted < 100; ++submitted) {
      manager.spawn([&](Ints all) { gate.pass(), ++all[0]; }, inout(count));
    }
  }));
  gate.open();
  EXPECT_EQ(count.read()[0], submitted);
}

TEST(Interpreter, ADestructorsWaitIsNotInterrupted) {
  TaskManager manager(cpu_only());
  std::vector<int> values(1);
  EXPECT_FALSE(is_interrupted([&] {
    const Buffer<int> borrowed = manager.borrow(values);
    const auto slowly = [](Ints all) {
      std::this_thread::sleep_for(std::chrono::milliseconds(150));
      all[0] = 1;
    };
    manager.spawn(slowly, inout(borrowed));
  }));
  EXPECT_EQ(values[0], 1);
  manager.wait();
}

TEST(Interpreter, ARecorderCapturesUntilItIsFinishedOrDestroyed) {
  TaskManager manager(cpu_only());
  const Buffer<int> count = manager.allocate<int>(1);
  const auto add = [&](int more) {
    manager.spawn([=](Ints all) { all[0] += more; }, inout(count));
  };
  {
    const detail::Recorder abandoned(manager.core());
    add(100);
  }
  detail::Recorder recorder(manager.core());
  add(1);
  const Graph graph = recorder.finish();
  add(10);
  graph.replay(3);
  EXPECT_EQ(count.read()[0], 13);
}

TEST(Interpreter, PendingTellsWritersFromReadersAndViews) {
  TaskManager manager(cpu_only());
  const Buffer<int> buffer = manager.allocate<int>(2);
  const auto pending = [&](int index) {
    return detail::pending_on(buffer.slice(index, 1).as<std::byte>());
  };
  Gate writing;
  Gate reading;
  const Task writer = manager.spawn([&](Ints) { writing.pass(); }, out(buffer.slice(0, 1)));
  const Task reader = manager.spawn([&](ConstInts) { reading.pass(); }, in(buffer.slice(0, 1)));
  EXPECT_EQ(pending(0), Pending::writes);
  EXPECT_EQ(pending(1), Pending::nothing);
  writing.open();
  writer.wait();
  EXPECT_EQ(pending(0), Pending::reads);
  reading.open();
  reader.wait();
  EXPECT_EQ(pending(0), Pending::nothing);
  {
    const auto view = buffer.write();
    EXPECT_EQ(pending(1), Pending::writes);
  }
  EXPECT_EQ(pending(1), Pending::nothing);
}

TEST(Interpreter, AnInterruptedReleaseHidesNoTask) {
  TaskManager manager(cpu_only());
  std::vector<int> values(1);
  const Buffer<int> buffer = manager.wrap(values);
  Gate gate;
  manager.spawn([&](Ints) { gate.pass(); }, inout(buffer));
  EXPECT_TRUE(is_interrupted([&] { buffer.release(); }));
  EXPECT_EQ(detail::pending_on(buffer.as<std::byte>()), Pending::writes);
  gate.open();
}

TEST(Interpreter, ShuttingDownHandsOverTheUnheardFailuresAndRefusesCalls) {
  TaskManager manager(cpu_only());
  const auto fail = [] { throw Boom(); };
  EXPECT_THROW(manager.spawn(fail).wait(), Boom);
  manager.spawn(fail);
  manager.spawn(fail);
  detail::await_tasks(manager.core());
  EXPECT_EQ(detail::shut_down(manager.core()).size(), 2);
  EXPECT_THROW(detail::call_while_open(manager.core(), [] {}), Error);
}

TEST(Interpreter, AKernelsImplementationGetsTheClosureBesideIt) {
  TaskManager manager(cpu_only());
  const auto increment = [](void*, const detail::Call& call) {
    ++**static_cast<int**>(call.context);
  };
  const Kernel kernel = manager.register_task(
      "increment",
      detail::HostImplementation{.parameters = {}, .function = {}, .invoke = increment});
  static constexpr detail::ClosureType pointer{
      sizeof(int*),
      alignof(int*),
      detail::Side::cpu,
      false,
      true,
      nullptr,
      [](void* place, void* closure) { ::new (place) int*(*static_cast<int**>(closure)); },
      nullptr,
      &typeid(int*)};
  int calls = 0;
  const auto submit = [&, closure = &calls]() mutable {
    const detail::TaskOptions options;
    detail::submit(manager.core(), {&options, nullptr, {}, &kernel, &pointer, &closure});
  };
  auto once = submit;
  once();
  manager.wait();
  manager.record(submit).replay(3).wait();
  EXPECT_EQ(calls, 4);
}

}  // namespace
}  // namespace ceria::test
