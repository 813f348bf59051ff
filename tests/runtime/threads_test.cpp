#include "TaskManager/base/parallel.hpp"
#include "tests/runtime/support.hpp"
#include "tests/support/fake_device.hpp"
#include "tests/support/run_program.hpp"

#include <ceria/detail/thread.hpp>

#include <oneapi/tbb/parallel_invoke.h>

#include <cfenv>
#include <condition_variable>
#include <csignal>
#include <future>
#include <mutex>
#include <set>

namespace ceria::test {
namespace {

using namespace std::chrono_literals;

/// The files in /proc of this process's threads, but for the caller and a sanitizer's own.
std::vector<std::string> other_threads(const char* file) {
  std::vector<std::string> texts;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task")) {
#ifdef __SANITIZE_THREAD__
    if (!read_file(entry.path() / "comm").starts_with("ceria-")) {
      continue;
    }
#endif
    if (entry.path().filename() != std::to_string(gettid())) {
      texts.push_back(read_file(entry.path() / file));
    }
  }
  return texts;
}

std::string field(const std::string& status, const std::string& name) {
  const std::size_t begin = status.find('\n' + name + ":\t") + name.size() + 3;
  return status.substr(begin, status.find('\n', begin) - begin);
}

/// A manager with a device, on which `double_all` needs every kind of thread.
class WithDevice {
 public:
  WithDevice() {
    device.add_kernel("twice", {fake::buffer<int>()}, [](const fake::Call& call) {
      std::ranges::for_each(call.buffer<int>(0), [](int& value) { value *= 2; });
    });
  }

  static void double_all(TaskManager& manager) {
    std::vector<int> values(std::size_t{1} << 18, 1);
    const Kernel twice = manager.register_source("// any text", "twice");
    const Buffer<int> buffer = manager.borrow(values);
    manager.create_task(twice).on(Target::device).iterate(values.size(), inout(buffer));
    std::atomic<int> ran{0};
    for (int task = 0; task < 3; ++task) {
      manager.spawn(
          [&] { manager.spawn_io([&] { manager.spawn([&] { ++ran; }).wait(); }).wait(); });
    }
    manager.wait();
    EXPECT_EQ(ran, 3);
    EXPECT_EQ(std::ranges::count(values, 2), std::ssize(values));
  }

  fake::Device device;
};

TEST(SleepingWorkers, AMutexWhoseHolderWaitsForOtherTasksIsPassedOn) {
  for (const auto& [workers, tasks] : {std::pair{1, 3}, {2, 4}, {2, 200}}) {
    TaskManager manager{cpu_only(workers)};
    const auto count = manager.allocate<int>(1);
    std::mutex mutex;
    for (int task = 0; task < tasks; ++task) {
      manager.spawn([&] {
        const std::lock_guard lock(mutex);
        manager.spawn_io([](Ints) { std::this_thread::sleep_for(1ms); }, inout(count));
        manager.spawn([](Ints value) { ++value[0]; }, inout(count)).wait();
      });
    }
    manager.wait();
    EXPECT_EQ(count.read()[0], tasks);
  }
}

TEST(SleepingWorkers, AnyWayOfSleepingLetsALaterTaskRun) {
  TaskManager manager{cpu_only(3)};
  std::promise<void> promise;
  std::mutex mutex;
  std::condition_variable changed;
  std::atomic<int> asleep{0};
  std::atomic<bool> ran{false};
  manager.spawn([&, future = promise.get_future()] {
    ++asleep;
    future.wait();
  });
  manager.spawn([&] {
    std::unique_lock lock(mutex);
    ++asleep;
    changed.wait(lock, [&] { return ran.load(); });
  });
  manager.spawn([&] {
    ++asleep;
    while (!ran) {
      std::this_thread::sleep_for(2ms);
    }
  });
  ASSERT_TRUE(comes_true([&] { return asleep == 3; }));
  manager
      .create_task([&] {
        const std::lock_guard lock(mutex);
        ran = true;
        promise.set_value();
        changed.notify_all();
      })
      .priority(-1)
      .spawn();
  manager.wait();
  EXPECT_TRUE(ran);
}

TEST(SleepingWorkers, SoDoThoseInsideATbbAlgorithm) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "the workers use no arena under ThreadSanitizer";
#endif
  TaskManager manager{cpu_only()};
  std::promise<void> promise;
  std::atomic<int> asleep{0};
  const auto sleep = [&, future = promise.get_future().share()] {
    ++asleep;
    future.wait();
  };
  manager.spawn([&] { tbb::parallel_invoke(sleep, sleep); });
  EXPECT_TRUE(comes_true([&] { return asleep == 2; }));
  manager.spawn([&] { promise.set_value(); });
  manager.wait();
}

TEST(SleepingWorkers, SoDoTheOthersWhileOneRests) {
  const int workers = static_cast<int>(usable_cores());
  TaskManager manager{cpu_only(workers)};
  std::promise<void> promise;
  const std::shared_future<void> future = promise.get_future();
  for (int task = 0; task < 3 * workers; ++task) {
    manager.spawn([future] { future.wait(); });
  }
  const Task last = manager.create_task([&] { promise.set_value(); }).priority(-1).spawn();
  // A submitter this busy makes the last worker rest.
  for (int task = 0; task < 20'000 && !last.done(); ++task) {
    manager.spawn([] {});
  }
  manager.wait();
  EXPECT_TRUE(last.done());
}

TEST(SleepingWorkers, AnyNumberOfIoTasksMayWaitForEachOther) {
  constexpr int tasks = 150;
  TaskManager manager{cpu_only()};
  std::promise<void> promise;
  const std::shared_future<void> future = promise.get_future();
  std::atomic<int> arrived{0};
  for (int task = 0; task < tasks; ++task) {
    manager.spawn_io([&, future] { ++arrived == tasks ? promise.set_value() : future.wait(); });
  }
  manager.wait();
  EXPECT_EQ(arrived, tasks);
}

TEST(SleepingWorkers, NoThreadIsAddedWhileOneComputes) {
  TaskManager manager{cpu_only()};
  Gate gate;
  std::atomic<bool> computing{false};
  manager.spawn([&] { gate.pass(); });
  manager.spawn([&] {
    for (computing = true; computing;) {
    }
  });
  gate.await_arrivals(1);
  EXPECT_TRUE(comes_true([&] { return computing.load(); }));
  const Task third = manager.spawn([] {});
  std::this_thread::sleep_for(1s);
  EXPECT_FALSE(third.done());
  computing = false;
  gate.open();
  manager.wait();
}

TEST(SleepingWorkers, AnIdleManagerWakesNoThread) {
  TaskManager manager{cpu_only()};
  manager.spawn([] {}).wait();
  const auto switches = [] {
    std::string counts;
    for (const std::string& status : other_threads("status")) {
      counts += field(status, "voluntary_ctxt_switches") + ' ';
    }
    return counts;
  };
  // On a busy machine a thread may take long to fall asleep, and that counts as a switch.
  int quiet_spells = 0;
  EXPECT_TRUE(comes_true([&] {
    const std::string before = switches();
    std::this_thread::sleep_for(500ms);
    quiet_spells += switches() == before ? 1 : 0;
    return quiet_spells >= 2;
  }));
}

class RefusedThreads : public testing::Test, protected WithDevice {
 protected:
  void TearDown() override { detail::Thread::fail_starts(0); }
};

TEST_F(RefusedThreads, AnyOneIsDoneWithoutOrReported) {
  int reported = 0;
  constexpr int starts = 14;
  for (int nth = 1; nth <= starts; ++nth) {
    detail::Thread::fail_starts(nth);
    try {
      TaskManager manager = fake::make_manager({device});
      double_all(manager);
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::out_of_memory) << nth << ": " << error.what();
      EXPECT_NE(std::string(error.what()).find("ulimit"), std::string::npos) << error.what();
      ++reported;
    }
  }
  EXPECT_GE(reported, 2);
  EXPECT_LE(reported, 4) << "only the two workers, the watcher and the device's are needed";
}

TEST_F(RefusedThreads, IoTasksAndCopiesRunWithoutTheirOwn) {
  TaskManager manager = fake::make_manager({device});
  const Kernel twice = manager.register_source("// any text", "twice");
  std::vector<int> values(std::size_t{1} << 18, 1);
  const Buffer<int> buffer = manager.borrow(values);
  manager.create_task(twice).on(Target::device).iterate(1, inout(buffer.slice(0, 1))).wait();
  manager.spawn([] {}).wait();
  detail::Thread::fail_starts(1, SIZE_MAX / 2);
  manager.create_task(twice).on(Target::device).iterate(values.size(), inout(buffer));
  manager.spawn_io([](Ints all) { ++all.back(); }, inout(buffer));
  manager.wait();
  EXPECT_EQ(values.back(), 3);
}

TEST_F(RefusedThreads, ParallelCompilesRunOnTheCaller) {
  detail::Thread::fail_starts(1, SIZE_MAX / 2);
  std::vector<int> steps;
  detail::in_parallel(5, [&](std::size_t step) { steps.push_back(static_cast<int>(step)); });
  EXPECT_EQ(steps, counting(5));
}

TEST_F(RefusedThreads, ATaskThatCanGetNoneFailsAndTheManagerGoesOn) {
  TaskManager manager{cpu_only(1)};
  Gate gate;
  Task later;
  const Task waiting = manager.spawn([&] {
    gate.pass();
    later.wait();
  });
  gate.await_arrivals(1);
  detail::Thread::fail_starts(1, SIZE_MAX / 2);
  later = manager.spawn([] {});
  gate.open();
  EXPECT_TRUE(fails(ErrorCode::out_of_memory, {"ceria-spare"}, [&] { waiting.wait(); }));
  EXPECT_THROW(later.wait(), Error);
  detail::Thread::fail_starts(0);
  EXPECT_NO_THROW(manager.spawn([] {}).wait());
}

/// Runs a command of threads_program.cpp after a line of the shell's.
RunResult run_after(const std::string& setting, const std::string& command) {
  return run_program({"sh", "-c", setting + " exec timeout 60 \"$0\" " + command,
                      find_program("threads_program")});
}

class Limits : public testing::Test {
 protected:
  void SetUp() override {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
    GTEST_SKIP() << "the sanitizers need their own limits";
#endif
    if (run_program({"sh", "-c", "ulimit -s unlimited"}).status != 0) {
      GTEST_SKIP() << "the stack has a hard limit";
    }
  }
};

TEST_F(Limits, ALargeFrameFitsWhateverTheStackLimit) {
  for (const auto& [limits, mib] : {std::pair{"ulimit -s unlimited;", "4"},
                                    {"ulimit -s unlimited;", "100"},
                                    {"ulimit -s 256;", "4"},
                                    {"ulimit -s 65536;", "40"},
                                    {"ulimit -s unlimited; ulimit -v 300000;", "4"},
                                    {"ulimit -s 4000000; ulimit -v 300000;", "4"}}) {
    const RunResult result = run_after(limits, std::string("frame ") + mib);
    EXPECT_EQ(result.out, "done\n") << limits << mib << '\n' << result;
  }
}

TEST_F(Limits, LittleAddressSpaceGivesTheResultOrOutOfMemory) {
  std::set<std::string> outcomes;
  for (int kib = 24'000; kib <= 120'000; kib += 12'000) {
    const RunResult result = run_after("ulimit -v " + std::to_string(kib) + ';', "frame 1");
    if (result.status != 127) {  // the loader's
      EXPECT_EQ(result.status, 0) << kib << '\n' << result;
      outcomes.insert(result.out);
    }
  }
  EXPECT_EQ(outcomes, (std::set<std::string>{"done\n", "out_of_memory\n"}));
}

TEST(OpenMp, BindingTheMainThreadTakesNoCoreFromTheManager) {
  if (usable_cores() < 2 || run_after("", "cores").out.starts_with("no libgomp")) {
    GTEST_SKIP() << "this needs libgomp and two cores";
  }
  const std::string core = std::to_string(sched_getcpu());
  const std::string unbound = run_after("", "cores").out;
  const std::string pinned = "taskset -pc " + core + " $$ >/dev/null;";
  for (const char* setting : {"OMP_PROC_BIND=true", "OMP_PROC_BIND=master", "OMP_PLACES=threads"}) {
    const std::string exported = std::string("export ") + setting + ';';
    EXPECT_EQ(run_after(exported, "cores").out, unbound) << setting;
    EXPECT_EQ(run_after(exported + pinned, "cores").out, "1 workers; threads may use 1 cores\n");
  }
  if (usable_cores() == std::thread::hardware_concurrency()) {
    EXPECT_EQ(run_after("export OMP_PLACES={" + core + "};", "cores").out, unbound);
  }
}

class Signals : public testing::Test, protected WithDevice {};

TEST_F(Signals, AsynchronousOnesAreLeftToTheProgramsThreads) {
  TaskManager manager = fake::make_manager({device});
  double_all(manager);
  const std::vector<std::string> threads = other_threads("status");
  EXPECT_GE(threads.size(), 5U);
  for (const std::string& status : threads) {
    const std::uint64_t blocked = std::stoull(field(status, "SigBlk"), nullptr, 16);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGALRM, SIGCHLD, SIGRTMIN}) {
      EXPECT_EQ(blocked >> (number - 1) & 1, 1U) << number << ' ' << status.substr(0, 20);
    }
    for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPIPE, SIGPROF}) {
      EXPECT_EQ(blocked >> (number - 1) & 1, 0U) << number << ' ' << status.substr(0, 20);
    }
  }
}

TEST_F(Signals, SigwaitGetsOneThatWasBlockedAfterTheManagerWasMade) {
  const std::string one_core = "taskset -pc " + std::to_string(sched_getcpu()) + " $$ >/dev/null;";
  for (const auto& [setting, devices] :
       {std::pair{"", "none"}, {"", "all"}, {one_core.c_str(), "none"}}) {
    const RunResult result = run_after(setting, std::string("sigwait ") + devices);
    EXPECT_EQ(result.out, "done\n") << setting << devices << '\n' << result;
  }
}

TEST_F(Signals, AChildThatATaskForksCanBeTerminated) {
  TaskManager manager{cpu_only()};
  int status = 0;
  manager.spawn([&] {
    const pid_t child = fork();
    if (child == 0) {
      raise(SIGTERM);
      _exit(0);
    }
    waitpid(child, &status, 0);
  });
  manager.wait();
  EXPECT_TRUE(WIFSIGNALED(status));
}

TEST(FloatingPoint, ThreadsStartInTheDefaultModeAndLeaveTheirCreatorsAlone) {
  fake::Device device;
  int mode = -1;
  device.add_kernel("look", {}, [&](const fake::Call&) { mode = std::fegetround(); });
  std::fesetround(FE_UPWARD);
  TaskManager manager = fake::make_manager({device});
  manager.create_task(manager.register_source("", "look")).on(Target::device).spawn().wait();
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(mode, FE_TONEAREST);
  manager.spawn([&] { mode = std::fegetround(); }).wait();
  EXPECT_EQ(mode, FE_TONEAREST);
}

}  // namespace
}  // namespace ceria::test
