#include "TaskManager/cost/loop_memory.hpp"
#include "TaskManager/exec/core_map.hpp"
#include "tests/runtime/support.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace ceria::test {
namespace {

TEST(Burst, RunsToItsEndThoughNobodyWaits) {
  for (const int workers : {1, 2, 5}) {
    std::atomic<int> ran{0};
    TaskManager manager{cpu_only(workers)};
    int submitted = 0;
    for (int burst = 1; burst < 400; burst += 7) {
      for (int task = 0; task < burst; ++task, ++submitted) {
        manager.spawn([&] { ++ran; });
      }
      ASSERT_TRUE(comes_true([&] { return ran == submitted; })) << workers << " " << burst;
    }
  }
}

TEST(Burst, ReachesTheWorkersThatAreNotStuck) {
  Gate gate;
  std::atomic<int> ran{0};
  TaskManager manager{cpu_only(4)};
  for (int task = 0; task < 3000; ++task) {
    manager.spawn([&, task] { task % 1000 == 990 ? gate.pass() : void(++ran); });
  }
  EXPECT_TRUE(comes_true([&] { return ran == 2997; })) << ran;
  gate.open();
}

TEST(Loop, RunsEachIndexOnceWhileOthersDoToo) {
  constexpr int rounds = 150;
  for (const int workers : {2, 7}) {
    TaskManager manager{cpu_only(workers)};
    std::vector<Buffer<int>> buffers;
    for (const std::size_t size : {2, 6, 7, 8, 255, 4099, 50'021}) {
      buffers.push_back(manager.allocate<int>(size));
    }
    const auto count = [](Block block, Ints counts) {
      for (std::size_t index = block.begin[0]; index < block.end[0]; ++index) {
        ++counts[index];
      }
      std::this_thread::yield();
    };
    const auto submit = [&] {
      for (const Buffer<int>& buffer : buffers) {
        manager.iterate(count, buffer.size(), inout(buffer));
      }
    };
    for (int round = 0; round < rounds; ++round) {
      submit();
    }
    manager.record(submit).replay(rounds);
    for (const Buffer<int>& buffer : buffers) {
      EXPECT_EQ(contents(buffer), std::vector(buffer.size(), 2 * rounds));
    }
  }
}

TEST(Loop, OfFewLongIndicesStartsThemAllAtOnce) {
  constexpr int workers = 9;
  TaskManager manager{cpu_only(workers)};
  for (int round = 0; round < 3; ++round) {
    std::atomic<int> arrived{0};
    std::atomic<int> met{0};
    const auto meet = [&](Block /*block*/) {
      ++arrived;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      met += comes_true([&] { return arrived == workers; }) ? 1 : 0;
    };
    manager.iterate(meet, workers).wait();
    EXPECT_EQ(met, workers);
  }
}

TEST(Loop, ThatWasShortAndThenLongIsNotTrustedAgain) {
  detail::LoopMemory memory;
  const std::uint64_t key = detail::LoopMemory::key_of(&memory, 16);
  EXPECT_FALSE(memory.has_short_units(key));
  memory.trust(key);
  EXPECT_TRUE(memory.has_short_units(key));
  EXPECT_FALSE(memory.has_short_units(detail::LoopMemory::key_of(&memory, 17)));
  memory.distrust(key);
  memory.trust(key);
  EXPECT_FALSE(memory.has_short_units(key));
}

TEST(Waiting, LeavesTheCallersTimeSliceAsItWas) {
  const auto slice_of = [](pid_t thread) {
    std::array<std::uint64_t, 6> attributes{};  // the kernel's sched_attr
    syscall(SYS_sched_getattr, thread, attributes.data(), sizeof(attributes), 0);
    return attributes[3];
  };
  const pid_t self = gettid();
  const std::uint64_t before = slice_of(self);
  if (before == 0) {
    GTEST_SKIP() << "this Linux has no time slices of a thread's own";
  }
  TaskManager manager{cpu_only()};
  bool shortened = false;
  manager.spawn([&] { shortened = comes_true([&] { return slice_of(self) < before; }); }).wait();
  EXPECT_TRUE(shortened);
  EXPECT_EQ(slice_of(self), before);
}

TEST(CoreMap, AThreadLeavesASharedCoreAndStaysUnbound) {
  cpu_set_t before;
  ASSERT_EQ(sched_getaffinity(0, sizeof(before), &before), 0);
  if (CPU_COUNT(&before) < 2) {
    GTEST_SKIP() << "there is only one core";
  }
  // Linux may move the thread too, now and then.
  constexpr int tries = 20;
  int moves = 0;
  for (int attempt = 0; attempt < tries; ++attempt) {
    detail::CoreMap map;
    detail::CoreMap::Presence first(map);
    detail::CoreMap::Presence second(map);
    first.settle();
    const int shared = sched_getcpu();
    second.settle();
    moves += sched_getcpu() != shared ? 1 : 0;
    cpu_set_t after;
    ASSERT_EQ(sched_getaffinity(0, sizeof(after), &after), 0);
    EXPECT_TRUE(CPU_EQUAL(&before, &after));
  }
  EXPECT_GT(moves, tries / 2);
}

}  // namespace
}  // namespace ceria::test
