#include "Cpu/topology.hpp"
#include "TaskManager/api/core.hpp"
#include "TaskManager/base/system_limits.hpp"
#include "tests/runtime/support.hpp"
#include "tests/support/run_program.hpp"

#include <sched.h>

namespace ceria::test {
namespace {

/// Sets an environment variable for as long as it lives.
class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { unsetenv(name_); }

 private:
  const char* name_;
};

std::size_t live_nodes(TaskManager& manager) {
  return manager.core().order.state.lock()->pool.live().size();
}

std::ptrdiff_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST(Settings, CodeWinsAndSpellingIsForgiving) {
  const Variable workers("CERIA_CPU_WORKERS", " 3 ");
  const Variable devices("CERIA_DEVICES", " NONE\n");
  EXPECT_EQ(TaskManager().cpu_workers(), 3U);
  EXPECT_TRUE(TaskManager().devices().empty());
  EXPECT_EQ(TaskManager({.cpu_workers = 1}).cpu_workers(), 1U);
  for (const auto& [spelling, bytes] : {std::pair{"512M", 512UL << 20},
                                        {" 1.5 gib", 3UL << 29},
                                        {"4096", 4096UL},
                                        {"2kB", 2048UL}}) {
    const Variable memory("CERIA_DEVICE_MEMORY", spelling);
    EXPECT_EQ(detail::resolve_settings({}).device_memory, bytes);
  }
}

TEST(Settings, ABadOneIsNamedWithItsForms) {
  const auto refused = [](const char* name, const char* value, const char* form) {
    const Variable variable(name, value);
    return fails(ErrorCode::invalid_config, {name, value, form}, [] { const TaskManager manager; });
  };
  for (const char* value : {"0", "-2", "two", "1.5", "1 2", "4k", "99999999999999999999", "nan"}) {
    EXPECT_TRUE(refused("CERIA_CPU_WORKERS", value, "whole number"));
    EXPECT_TRUE(refused("CERIA_STAGES", value, "whole number"));
  }
  for (const char* value : {"0", "-1g", "4x", "g", "1,5g", "inf"}) {
    EXPECT_TRUE(refused("CERIA_DEVICE_MEMORY", value, "512M"));
  }
  for (const char* value : {"gpu", "opencl:", "opencl:-1", "opencl:0,", "none,cuda", "cuda:1x"}) {
    EXPECT_TRUE(refused("CERIA_DEVICES", value, "opencl:0,cuda:1"));
  }
  EXPECT_TRUE(fails(ErrorCode::invalid_config, {"Config::stages"},
                    [] { const TaskManager manager{{.stages = 0}}; }));
}

TEST(Cores, FollowTheControlGroups) {
  const TemporaryFolder root;
  EXPECT_EQ(detail::cgroup_quota(root.path()), std::nullopt);
  root.write("proc/self/cgroup", "0::/jobs/a:b\n");
  root.write("sys/fs/cgroup/jobs/a:b/cpu.max", "max 100000\n");
  EXPECT_EQ(detail::cgroup_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
  EXPECT_EQ(detail::cgroup_quota(root.path()), 3U);
  root.write("proc/self/cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/1f\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(detail::cgroup_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(detail::cgroup_quota(root.path()), 1U);
}

TEST(Cores, FollowTheAffinityMask) {
  std::jthread([] {
    const int core = sched_getcpu();
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(core, &mask);
    ASSERT_EQ(sched_setaffinity(0, sizeof(mask), &mask), 0);
    TaskManager manager{{.devices = "none"}};
    EXPECT_EQ(manager.cpu_workers(), 1U);
    manager.spawn([&] { EXPECT_EQ(sched_getcpu(), core); }).wait();
  }).join();
}

TEST(Cores, ExactlyThatManyWorkersRunAtOnce) {
  TaskManager manager{cpu_only(5)};
  Gate gate;
  for (int turn = 0; turn < 5; ++turn) {
    manager.spawn([&] { gate.pass(); });
  }
  gate.await_arrivals(5);
  const Task sixth = manager.spawn([] {});
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  EXPECT_FALSE(sixth.done());
  gate.open();
  manager.wait();
}

TEST(BackPressure, HoldsTheSubmitterBehindASlowTask) {
  TaskManager manager{{.cpu_workers = 2, .devices = "none", .max_pending = 500}};
  const auto count = manager.allocate<int>(1);
  std::atomic<int> submitted{0};
  manager.spawn(
      [&](Ints) {
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
        EXPECT_LE(submitted, 500);
      },
      inout(count));
  for (; submitted < 20000; ++submitted) {
    manager.spawn([](Ints value) { ++value[0]; }, inout(count));
    ASSERT_LE(live_nodes(manager), 501U);
  }
  EXPECT_EQ(count.read()[0], 20000);
}

TEST(BackPressure, NeverHoldsATaskOrTheHolderOfAView) {
  TaskManager manager{{.cpu_workers = 1, .devices = "none", .max_pending = 4}};
  const auto count = manager.allocate<int>(1);
  const auto flood = [&] {
    for (int turn = 0; turn < 1000; ++turn) {
      manager.spawn([](Ints value) { ++value[0]; }, inout(count));
    }
  };
  {
    const auto view = count.read();
    flood();
  }
  manager.spawn([&](Ints) { flood(); }, inout(count));
  flood();
  EXPECT_EQ(count.read()[0], 3000);
}

TEST(History, ForgetsFinishedReaders) {
  TaskManager manager{{.cpu_workers = 2, .devices = "none", .max_pending = 64}};
  std::vector<int> constant(1);
  const auto buffer = manager.wrap(constant);
  for (int turn = 0; turn < 100000; ++turn) {
    manager.spawn([](ConstInts) {}, in(buffer));
  }
  manager.wait();
  std::size_t readers = SIZE_MAX;
  manager.core().order.state.lock()->history.for_each(
      detail::Span::of(constant.data(), sizeof(int)),
      [&](const auto& segment) { readers = segment.readers.size(); });
  EXPECT_LE(readers, 200U);
}

TEST(History, ManyDifferentWideReadsNeedFewEdgesAndKeepTheirOrder) {
  constexpr std::size_t size = 4000;
  TaskManager manager{cpu_only()};
  const auto data = manager.allocate<int>(size);
  const auto sums = manager.allocate<int>(size);
  Gate gate;
  manager.spawn([&](Ints) { gate.pass(); }, inout(data));
  std::vector<int> model(size);
  std::vector<int> expected(size);
  const auto raise = [&](std::size_t index) {
    manager.spawn([](Ints value) { ++value[0]; }, inout(data.slice(index, 1)));
    ++model[index];
  };
  for (std::size_t index = 0; index < size; ++index) {
    raise(index);
  }
  const auto add_up = [](ConstInts all, Ints sum) { sum[0] = std::reduce(all.begin(), all.end()); };
  std::size_t elements = 0;
  for (std::size_t turn = 0; turn < size; ++turn) {
    const std::size_t first = turn * 7919 % (size / 4);
    const std::size_t count = size / 2 + turn * 104729 % (size / 4);
    manager.spawn(add_up, in(data.slice(first, count)), out(sums.slice(turn, 1)));
    add_up(std::span(model).subspan(first, count), std::span(expected).subspan(turn, 1));
    elements += count;
    if (turn % 100 == 99) {
      raise(turn);
    }
  }
  std::size_t edges = 0;
  for (const detail::Node* node : manager.core().order.state.atomics().pool.live()) {
    edges += node->successors.size();
  }
  gate.open();
  EXPECT_LT(edges, elements / 5);
  EXPECT_EQ(contents(sums), expected);
}

TEST(Lifetime, ManagersComeAndGo) {
  TaskManager{cpu_only(3)}.spawn_io([] {});
  const std::ptrdiff_t before = thread_count();
  std::atomic<int> ran{0};
  for (int turn = 0; turn < 100; ++turn) {
    TaskManager manager{cpu_only(1 + turn % 3)};
    manager.spawn([&] { ++ran; });
    manager.spawn_io([&] { ++ran; });
  }
  EXPECT_EQ(ran, 200);
  EXPECT_LE(thread_count(), before + 4);  // a joined thread may be listed for a moment longer
}

TEST(Lifetime, HandlesOutliveTheirManager) {
  auto manager = std::make_unique<TaskManager>(cpu_only());
  std::vector<int> values(1);
  const auto borrowed = manager->borrow(values);
  const auto good = manager->allocate<int>(2);
  const auto bad = manager->allocate<int>(2);
  Kernel kernel = manager->register_task("keeps", [good](Ints) {});
  const Graph graph = manager->record([&] { manager->spawn(kernel, out(good)); });
  const Task failed = manager->spawn([](Ints) { throw Boom(); }, out(bad));
  const auto view = good.read();
  const Task held_up = manager->fill(good, 3);
  manager.reset();
  held_up.wait();
  EXPECT_FALSE(held_up.cancel());
  EXPECT_EQ(contents(good), (std::vector{3, 3}));
  EXPECT_THROW(failed.wait(), Boom);
  EXPECT_EQ(kernel.name(), "keeps");
  EXPECT_TRUE(fails(ErrorCode::invalid_state, {"gone"}, [&] { graph.replay(); }));
  EXPECT_TRUE(fails(ErrorCode::invalid_state, {"gone"}, [&] { kernel.reload(); }));
  EXPECT_THROW(contents(bad), Boom);
}

TEST(Lifetime, HandlesReportAFailureThatTheManagerTookWithIt) {
  auto manager = std::make_unique<TaskManager>(cpu_only());
  std::vector<int> values{1, 2, 3};
  const auto wrapped = manager->wrap(values);
  const auto derived = manager->allocate<int>(1);
  manager->spawn([](Ints) { throw Boom(); }, out(wrapped.slice(0, 2)));
  const Task skipped = manager->spawn([](ConstInts, Ints) {}, in(wrapped), out(derived));
  const Task replayed = manager->record([&] { manager->spawn([] { throw Boom(); }); }).replay(2);
  manager.reset();
  EXPECT_THROW(contents(wrapped), Boom);
  EXPECT_THROW(wrapped.release(), Boom);
  EXPECT_THROW(contents(derived), Boom);
  EXPECT_THROW(skipped.wait(), Boom);
  EXPECT_THROW(replayed.wait(), Boom);
  EXPECT_EQ(contents(wrapped.slice(2, 1)), std::vector{3});
}

TEST(Lifetime, AForkedChildGetsAnErrorAtOnce) {
  auto manager = std::make_unique<TaskManager>(cpu_only());
  auto buffer = manager->allocate<int>(1);
  Gate gate;
  const Task pending = manager->spawn([&] { gate.pass(); });
  gate.await_arrivals(1);
  auto view = buffer.read();
  auto capture = std::make_shared<int>();
  const std::weak_ptr<int> watch = capture;
  Graph graph =
      manager->record([&] { manager->spawn([kept = std::move(capture)](Ints) {}, out(buffer)); });
  const pid_t child = fork();
  if (child == 0) {
    const auto refused = [](auto step) -> bool {
      return fails(ErrorCode::invalid_state, {"fork"}, step);
    };
    const bool all = refused([&] { manager->spawn([] {}); }) && refused([&] { manager->wait(); }) &&
                     refused([&] { pending.wait(); }) && refused([&] { contents(buffer); });
    buffer = {};
    manager.reset();
    view = {};
    graph = {};
    _exit(all && !watch.expired() ? 0 : 1);
  }
  view = {};
  int status = -1;
  waitpid(child, &status, 0);
  gate.open();
  manager->wait();
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace ceria::test
