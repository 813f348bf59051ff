#include "tests/devices/loops.hpp"

namespace ceria::test {
namespace {

using DeviceData = WithDevice;

TEST_F(DeviceData, StaysResidentUntilSomeoneNeedsIt) {
  Loops loops{{.devices = "opencl:0"}};
  std::vector<int> values(3 << 20, 1);
  const auto buffer = loops.manager.wrap(values);
  Task last;
  for (int turn = 0; turn < 10; ++turn) {
    last = loops.on_device(loops.add).iterate(values.size(), inout(buffer), 1);
  }
  last.wait();
  EXPECT_EQ(loops.manager.stats().bytes_uploaded, buffer.size_bytes());
  EXPECT_EQ(loops.manager.stats().bytes_downloaded, 0U);
  EXPECT_EQ(buffer.slice(5, 2).read()[1], 11);
  EXPECT_EQ(loops.manager.stats().bytes_downloaded, 2 * sizeof(int));
  loops.manager.wait();
  EXPECT_EQ(loops.manager.stats().bytes_downloaded, buffer.size_bytes());
  EXPECT_EQ(values, std::vector<int>(values.size(), 11));

  values[7] = 100;
  loops.on_device(loops.add).iterate(values.size(), inout(buffer), 1);
  buffer.release();
  EXPECT_EQ(values[7], 101);
  EXPECT_EQ(loops.manager.stats().devices.at(0).device_tasks, 11U);
}

TEST_F(DeviceData, IsHandedBackPastAnOpenView) {
  Loops loops;
  std::vector<int> values(64, 1);
  const auto buffer = loops.manager.wrap(values);
  loops.on_device(loops.add).iterate(64, inout(buffer), 1);
  {
    const auto view = buffer.read();
    loops.manager.wait();
  }
  values[0] = 50;
  loops.on_device(loops.add).iterate(64, inout(buffer), 1);
  EXPECT_EQ(buffer.read()[0], 51);
}

TEST_F(DeviceData, ZerosAndFillsAreNotUploaded) {
  Loops loops{{.devices = "opencl:0"}};
  const auto buffer = loops.manager.allocate<int>(1000);
  loops.on_device(loops.add).iterate(1000, inout(buffer), 3).wait();
  loops.manager.fill(buffer.slice(0, 500), 0x01020304);
  loops.on_device(loops.add).iterate(1000, inout(buffer), 1);
  EXPECT_EQ(contents(buffer.slice(499, 2)), (std::vector{0x01020305, 4}));
  EXPECT_EQ(loops.manager.stats().bytes_uploaded, 0U);
}

TEST_F(DeviceData, ReleasesACpuTaskWhileNobodyWaits) {
  Loops loops{{.cpu_workers = 1}};
  const auto buffer = loops.manager.allocate<int>(16);
  std::atomic<int> seen{0};
  loops.on_device(loops.add).iterate(16, inout(buffer), 9);
  loops.manager.spawn([&](ConstInts values) { seen = values[15]; }, in(buffer));
  while (seen == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  EXPECT_EQ(seen, 9);
}

TEST_F(DeviceData, EmptyBuffersAndRangesLetSuccessorsRun) {
  Loops loops;
  const auto buffer = loops.manager.allocate<int>(4);
  const Kernel combine = loops.load("combine");
  loops.on_device(loops.add).iterate(0, inout(loops.manager.allocate<int>(0)), 1);
  loops.on_device(loops.add).iterate(0, split(inout(buffer.slice(4, 0))), 1);
  loops.on_device(loops.add).iterate(4, inout(buffer), 2);
  loops.manager.iterate(combine, Range{3, 0}, in(buffer.slice(0, 0)), in(buffer), out(buffer));
  EXPECT_EQ(contents(buffer), std::vector<int>(4, 2));
}

TEST_F(DeviceData, AParentSeesWhatItsChildOnADeviceWrote) {
  Loops loops;
  const auto buffer = loops.manager.allocate<int>(8);
  loops.manager.spawn(
      [&](Ints own) {
        for (int turn = 0; turn < 2; ++turn) {
          loops.on_device(loops.add).iterate(8, inout(buffer), 1).wait();
          own[0] *= 10;
        }
      },
      inout(buffer));
  EXPECT_EQ(buffer.read()[0], 110);
}

TEST_F(DeviceData, ATaskLargerThanTheDeviceRunsOnTheCpuOrSaysWhy) {
  Loops loops{{.device_memory = 4096}};
  const auto buffer = loops.manager.allocate<int>(2000);
  loops.manager.iterate(loops.add, 2000, inout(buffer), 1);
  const Kernel tally = loops.load("tally");
  const auto one = [&] { return inout(loops.manager.allocate<int>(1)); };
  EXPECT_TRUE(fails(ErrorCode::out_of_memory, {"8008", "4096"},
                    [&] { loops.on_device(tally).iterate(2000, in(buffer), 0, one(), one()); }));
  EXPECT_EQ(contents(buffer), std::vector<int>(2000, 1));
}

TEST_F(DeviceData, TasksMakeProgressWithRoomForLittleMoreThanOne) {
  constexpr std::size_t size = 1000;
  constexpr std::size_t cap = size * sizeof(int) * 5 / 2;
  Loops loops{{.devices = "opencl:0", .device_memory = cap}};
  const Kernel combine = loops.load("combine");
  std::vector<Buffer<int>> buffers;
  std::vector<int> expected = counting(6);
  for (const int value : expected) {
    loops.manager.fill(buffers.emplace_back(loops.manager.allocate<int>(size)), value);
  }
  for (std::size_t turn = 0; turn < 40; ++turn) {
    const std::size_t from = turn % 6;
    const std::size_t to = (turn * 5 + 1) % 6;
    loops.on_device(combine).iterate(size, in(buffers[from]), in(buffers[to]), out(buffers[to]));
    expected[to] += expected[from];
    EXPECT_LE(loops.manager.stats().device_memory, cap);
  }
  for (std::size_t index = 0; index < buffers.size(); ++index) {
    EXPECT_EQ(contents(buffers[index]), std::vector<int>(size, expected[index]));
  }
  EXPECT_GT(loops.manager.stats().evictions, 0U);
}

TEST_F(DeviceData, OverlappingSlicesOfOneResidentBufferComeAndGo) {
  constexpr std::size_t unit = 1024;
  Loops loops{{.devices = "opencl:0"}};
  const Kernel combine = loops.load("combine");
  for (std::size_t round = 0; round < 10; ++round) {
    const auto all = loops.manager.allocate<int>((80 + round) * unit);
    std::vector<int> expected(all.size(), 1);
    loops.on_device(loops.add).iterate(all.size(), inout(all), 1);
    for (std::size_t turn = 0; turn < 60; ++turn) {
      const std::size_t size = (1 + turn * 7 % 19) * unit;
      const std::size_t left = turn * 5 % 20 * unit;
      const std::size_t right = turn * 3 % 17 * unit;
      const std::size_t to = (40 + turn * 11 % 20) * unit;
      loops.on_device(combine).iterate(size, in(all.slice(left, size)), in(all.slice(right, size)),
                                       out(all.slice(to, size)));
      loops.on_device(loops.add).iterate(size, inout(all.slice(left, size)), 1);
      for (std::size_t i = 0; i < size; ++i) {
        expected[to + i] = expected[left + i] + expected[right + i];
      }
      std::for_each_n(expected.data() + left, size, [](int& value) { ++value; });
    }
    ASSERT_EQ(contents(all), expected);
  }
}

TEST_F(DeviceData, TemporariesReuseTheirMemory) {
  Loops loops{{.devices = "opencl:0"}};
  for (int turn = 0; turn < 3000; ++turn) {
    loops.on_device(loops.add).iterate(256, inout(loops.manager.allocate<int>(256)), 1);
  }
  loops.manager.wait();
  EXPECT_LT(loops.manager.stats().device_memory, 1000 * 256 * sizeof(int));
}

TEST_F(DeviceData, ThreadsLaunchOneKernelWithTheirOwnScalars) {
  Loops loops;
  std::vector<std::jthread> threads;
  for (int number = 1; number <= 8; ++number) {
    threads.emplace_back([&loops, number] {
      const auto buffer = loops.manager.allocate<int>(32);
      for (int turn = 0; turn < 50; ++turn) {
        loops.on_device(loops.add).iterate(32, inout(buffer), number);
      }
      EXPECT_EQ(contents(buffer), std::vector<int>(32, 50 * number));
    });
  }
}

TEST_F(DeviceData, ComesHomeWhenTheManagerGoes) {
  std::vector<int> values(100);
  Buffer<int> allocated;
  {
    Loops loops;
    allocated = loops.manager.allocate<int>(1 << 19);
    loops.on_device(loops.add).iterate(100, inout(loops.manager.wrap(values)), 1);
    loops.on_device(loops.add).iterate(1 << 19, inout(allocated), 2);
  }
  EXPECT_EQ(values[99], 1);
  EXPECT_EQ(allocated.read().back(), 2);
}

TEST_F(DeviceData, ABadIndexListsTheGoodOnes) {
  EXPECT_TRUE(fails(ErrorCode::not_found, {"\"opencl:77\"", "opencl:0 (", "ceria devices"},
                    [] { const TaskManager manager{{.devices = "OpenCL : 77"}}; }));
}

}  // namespace
}  // namespace ceria::test
