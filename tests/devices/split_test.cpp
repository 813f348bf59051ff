#include "TaskManager/api/core.hpp"
#include "tests/devices/loops.hpp"
#include "tests/support/run_program.hpp"

#include <sys/resource.h>

namespace ceria::test {
namespace {

using Split = WithDevice;

TEST_F(Split, EqualsTheUnsplitResult) {
  for (const std::int64_t cap : {std::int64_t{1} << 28, std::int64_t{6000}}) {
    Loops loops{{.device_memory = cap}};
    for (const std::size_t size : {1, 2, 13, 1009, 10007}) {
      for (const int reach : {0, 1, 300}) {
        std::vector<int> from = counting(size);
        std::vector<int> to(size);
        for (const Target target : {Target::any, Target::device, Target::cpu}) {
          loops.step(loops.manager.wrap(from), loops.manager.wrap(to),
                     size > 2000 ? reach / 100 : reach, target);
          loops.manager.wait();
          ASSERT_EQ(to, blurred(from, size > 2000 ? reach / 100 : reach))
              << size << " " << reach << " " << cap;
          std::fill(to.begin(), to.end(), -1);
        }
      }
    }
  }
}

TEST_F(Split, ANewKernelIsSharedByAllProcessors) {
  Loops loops;
  const auto buffer = loops.manager.allocate<int>(100003);
  loops.manager.iterate(loops.add, buffer.size(), split(inout(buffer)), 4);
  EXPECT_EQ(contents(buffer), std::vector<int>(buffer.size(), 4));
  const Stats stats = loops.manager.stats();
  EXPECT_GT(stats.cpu_tasks, 0U);
  for (const DeviceStats& device : stats.devices) {
    EXPECT_GT(device.device_tasks, 0U) << device.id;
  }
}

TEST_F(Split, ReducesIntoThePreviousContents) {
  Loops loops{{.device_memory = 1 << 16}};
  Kernel tally = loops.load("tally");
  tally.add([](ConstInts values, int offset, Ints total, Ints least) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      total[0] += values[i] % 7;
      least[0] = std::min(least[0], values[i] - offset - static_cast<int>(i));
    }
  });
  std::vector<int> values = counting(70000);
  values[60001] -= 14;
  std::vector<int> results{5, 99};
  const auto both = loops.manager.wrap(results);
  loops.manager.iterate(tally, values.size(), split(in(loops.manager.wrap(values))), piece_offset,
                        reduce(both.slice(0, 1), sum), reduce(both.slice(1, 1), minimum));
  loops.manager.wait();
  EXPECT_EQ(results, (std::vector{5 + 3 * 70000, -14}));
}

TEST_F(Split, CutsRowsInMultiplesOfTheGroup) {
  Loops loops{{.device_memory = 1 << 15}};
  const auto cells = loops.manager.allocate<int>(10 * 3003);
  loops.manager.create_task(loops.load("number_rows"))
      .group_size({5, 3})
      .iterate(Range{10, 3003}, split(out(cells)), piece_offset);
  const auto view = cells.read();
  for (std::size_t index = 0; index < view.size(); ++index) {
    ASSERT_EQ(view[index], static_cast<int>(index / 10));
  }
  EXPECT_GT(loops.manager.stats().device_tasks, loops.manager.devices().size());
}

TEST_F(Split, ASettledStencilMovesOnlyHalos) {
  constexpr std::size_t size = 60000;
  Loops loops;
  std::vector<int> expected = counting(size);
  std::vector<int> values = expected;
  std::array buffers{loops.manager.wrap(values), loops.manager.allocate<int>(size)};
  std::uint64_t settled = 0;
  const auto moved = [&] {
    const Stats stats = loops.manager.stats();
    return stats.bytes_uploaded + stats.bytes_downloaded;
  };
  for (int turn = 0; turn < 1000; ++turn) {
    const Task step = loops.step(buffers.at(turn % 2), buffers.at(1 - turn % 2), 1);
    if (turn == 349 || turn == 999) {
      step.wait();
      settled = moved() - settled;
    }
    expected = turn < 20 ? blurred(expected, 1) : expected;
    if (turn == 19) {
      EXPECT_EQ(contents(buffers[0]), expected);
    }
  }
  // Each border between two processors sends one cell each way, perhaps by way of the host.
  EXPECT_LE(settled, 650 * loops.manager.devices().size() * 4 * sizeof(int));
  loops.manager.wait();
}

TEST_F(Split, ReplaysAfterItsDataWasChangedOrHandedBack) {
  for (const Target target : {Target::any, Target::device}) {
    Loops loops;
    std::vector<int> values = counting(5003);
    std::vector<int> expected = values;
    const auto front = loops.manager.wrap(values);
    const auto back = loops.manager.allocate<int>(values.size());
    const Graph graph = loops.manager.record([&] {
      loops.step(front, back, 2, target);
      loops.step(back, front, 1, target);
    });
    for (const int count : {1, 20, 140}) {
      graph.replay(count);
      for (int turn = 0; turn < count; ++turn) {
        expected = blurred(blurred(expected, 2), 1);
      }
      loops.manager.wait();
      ASSERT_EQ(values, expected);
      values[17] = expected[17] = count;
    }
  }
}

/// How many of `runs` calls of a kernel that is slow on the CPU ran there.
std::uint64_t cpu_runs(const Config& config, int runs, std::chrono::milliseconds delay) {
  TaskManager manager{config};
  stand_in_for_gpus(manager);
  Kernel add = manager.register_task("loops.cl", "add");
  add.add([delay](Ints values, int amount) {
    std::this_thread::sleep_for(delay);
    values[0] += amount;
  });
  const auto buffer = manager.allocate<int>(1);
  for (int turn = 0; turn < runs; ++turn) {
    manager.spawn(add, inout(buffer), 1);
    EXPECT_EQ(buffer.read()[0], turn + 1);
  }
  return manager.stats().cpu_tasks;
}

TEST_F(Split, CostsAreLearnedKeptAndLearnedAgain) {
  using std::chrono::milliseconds;
  const TemporaryFolder folder;
  const Config config{.cpu_workers = 1, .devices = "opencl:0", .cache_dir = folder.path()};
  EXPECT_LE(cpu_runs(config, 20, milliseconds(200)), 3U);
  EXPECT_EQ(cpu_runs(config, 5, milliseconds(200)), 0U);
  const std::string good = read_file(folder / "cost-model");
  EXPECT_TRUE(good.starts_with("ceria-cost-model 2\n"));
  for (const std::string& bad : {good.substr(0, good.size() / 2), std::string("\0\xff junk", 7)}) {
    folder.write("cost-model", bad);
    EXPECT_GE(cpu_runs(config, 20, milliseconds(0)), 15U);
  }
  // The file now says that the CPU is fast, which is stale.
  EXPECT_LE(cpu_runs(config, 20, milliseconds(100)), 5U);
}

TEST_F(Split, ACostModelOfVersion1IsLearnedAgain) {
  const TemporaryFolder folder;
  const Config config{.cpu_workers = 1, .devices = "opencl:0", .cache_dir = folder.path()};
  const std::string old_line = "12345678901234567890 3 4 1000\n";
  const std::string checksum = std::to_string(std::hash<std::string>{}(old_line));
  folder.write("cost-model", "ceria-cost-model 1\n" + checksum + "\n" + old_line);
  cpu_runs(config, 20, std::chrono::milliseconds(0));
  const std::string saved = read_file(folder / "cost-model");
  EXPECT_TRUE(saved.starts_with("ceria-cost-model 2\n"));
  EXPECT_EQ(saved.find(old_line), std::string::npos);
}

TEST_F(Split, ALimitOnTheSizeOfFilesOnlyKeepsTheCostsFromBeingSaved) {
  const TemporaryFolder folder;
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  {
    TaskManager manager{{.cpu_workers = 1, .devices = "opencl:0", .cache_dir = folder.path()}};
    detail::KernelCost& cost = *manager.core().costs.find("any kernel");
    cost.points(0)[3] = {.size = 8, .time = 100, .samples = 2};
    cost.changed = true;
    const rlimit small{10, before.rlim_max};  // a longer write would end the process
    setrlimit(RLIMIT_FSIZE, &small);
    manager.core().costs.save();
    setrlimit(RLIMIT_FSIZE, &before);
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  }
  EXPECT_TRUE(std::filesystem::exists(folder / "cost-model"));
}

}  // namespace
}  // namespace ceria::test
