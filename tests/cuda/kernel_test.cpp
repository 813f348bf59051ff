// CUDA files on a GPU, through the public interface.

#include "Runtime/assemble.hpp"
#include "tests/cuda/support.hpp"
#include "tests/support/run_program.hpp"

#include <algorithm>
#include <iostream>

namespace ceria::test {
namespace {

TEST_F(CudaGpu, AllThreeKindsOfNameRun) {
  TaskManager manager{on_cuda()};
  std::vector<int> values = counting(1009);
  const auto buffer = manager.wrap(values);
  manager.iterate(manager.register_task("kernels/basic.cu", "add"), 1009, inout(buffer), 2, 1009);
  for (const char* name : {"outer::inner::square", "negate", "scale<int, 3>"}) {
    manager.iterate(manager.register_task("kernels/basic.cu", name), 1009, inout(buffer), 1009);
  }
  manager.wait();
  for (int i = 0; i < 1009; ++i) {
    ASSERT_EQ(values[i], -3 * (i + 2) * (i + 2));
  }
  EXPECT_TRUE(throws(ErrorCode::not_found, "negate",
                     [&] { manager.register_task("kernels/basic.cu", "negaet"); }));
}

TEST_F(CudaGpu, ArgumentsAreChecked) {
  TaskManager manager{on_cuda()};
  const Kernel add = manager.register_task("kernels/basic.cu", "add");
  const auto ints = manager.allocate<int>(8);
  const auto floats = manager.allocate<float>(8);
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  EXPECT_TRUE(throws(invalid, "count", [&] { manager.iterate(add, 8, inout(ints), 1); }));
  EXPECT_TRUE(throws(invalid, "values", [&] { manager.iterate(add, 8, inout(floats), 1, 8); }));
  EXPECT_TRUE(throws(invalid, "amount", [&] { manager.iterate(add, 8, inout(ints), 1.5, 8); }));
  const Kernel bounded = manager.register_task("kernels/basic.cu", "outer::inner::square");
  EXPECT_THROW(manager.create_task(bounded).group_size(256).iterate(256, inout(ints), 8), Error);
}

TEST_F(CudaGpu, ASecondManagerLoadsFromTheCache) {
  const TemporaryFolder cache;
  Config config = on_cuda();
  config.cache_dir = cache.path();
  for (const bool cold : {true, false}) {
    TaskManager manager{config};
    const Kernel add = manager.register_task("kernels/basic.cu", "add");
    const auto value = manager.allocate<int>(1);
    manager.iterate(add, 1, inout(value), 1, 1);
    manager.iterate(add.with({{"STEP", 10}}), 1, inout(value), 1, 1);
    EXPECT_EQ(value.read()[0], 11);
    const DeviceStats card = manager.stats().devices.at(0);
    // Ceria's own compiler has looked at this file too, and left it to NVRTC.
    const unsigned programs = detail::own_compiler() ? 4 : 2;
    EXPECT_EQ(card.programs_compiled, cold ? programs : 0U);
    EXPECT_EQ(card.programs_loaded, cold ? 0U : programs);
  }
}

TEST_F(CudaGpu, ATallRangeRunsOrIsRefused) {
  constexpr unsigned width = 40;
  constexpr unsigned height = 600'001;
  TaskManager manager{on_cuda()};
  const Kernel number = manager.register_task("kernels/basic.cu", "number_cells");
  const auto cells = manager.allocate<unsigned>(width * height, Usage::scratch);
  manager.iterate(number, {width, height}, out(cells), width, height);
  for (const unsigned row : {0U, 65536U * 8, height - 1}) {
    EXPECT_EQ(cells.slice(row * width, width).read().back(), row * width + width - 1);
  }
  EXPECT_TRUE(throws(ErrorCode::limit_exceeded, "65535", [&] {
    auto task = manager.create_task(number).group_size({width, 1});
    task.iterate({width, height}, out(cells), width, height).wait();
  }));
}

TEST_F(CudaGpu, AnOpenClFileHasTallRangesAndAllOfTheLocalMemory) {
  if (!detail::own_compiler()) {
    GTEST_SKIP() << "built without the compiler";
  }
  TaskManager manager{on_cuda()};
  const Kernel number = manager.register_source(R"(
      kernel void number(global uint* cells, local uchar* first, local uint* rest, uint last) {
        local uint own;
        own = 1, *first = 2, rest[last] = 3;
        barrier(CLK_LOCAL_MEM_FENCE);
        cells[get_global_id(2) * get_global_size(1) + get_group_id(1)] =
            get_group_id(2) * get_num_groups(1) + get_global_id(1) + own + *first - rest[last];
      })",
                                                "number");
  const std::size_t count = (manager.devices().at(0).local_memory - 256) / sizeof(int);
  for (const Range range : {Range{1, 70'001, 3}, Range{1, 2, 140'000}}) {
    const auto cells = manager.allocate<unsigned>(range.count());
    manager.create_task(number).group_size({1, 1, 1}).iterate(range, cells, local<std::uint8_t>(1),
                                                              local<unsigned>(count), count - 1);
    EXPECT_TRUE(
        std::ranges::equal(cells.read(), counting(range.count()), std::equal_to<std::int64_t>()));
  }
}

TEST_F(CudaGpu, AllOfTheSharedMemoryIsUsable) {
  TaskManager manager{on_cuda()};
  const std::size_t count = manager.devices().at(0).local_memory / sizeof(int);
  const Kernel reverse = manager.register_task("kernels/basic.cu", "reverse");
  std::vector<int> values = counting(count);
  manager.iterate(reverse, 256, inout(manager.wrap(values)), count, local<int>(count));
  manager.wait();
  std::reverse(values.begin(), values.end());
  EXPECT_EQ(values, counting(count));
}

TEST_F(CudaGpu, ASplitLoopMayBeLargerThanTheCap) {
  constexpr std::size_t count = 6'000'011;
  Config config = on_cuda();
  config.device_memory = 8 << 20;
  TaskManager manager{config};
  std::vector<int> values = counting(count);
  manager.iterate(manager.register_task("kernels/basic.cu", "add"), count,
                  split(inout(manager.wrap(values))), 5, piece_size);
  manager.wait();
  EXPECT_EQ(values, counting(count, 5));
  EXPECT_GT(manager.stats().device_tasks, 2U);
}

/// Adds 1 to five buffers of 4 MiB, three times over and with the kernels in turn.
void expect_eviction(TaskManager& manager, const std::vector<Kernel>& kernels, std::size_t cap) {
  constexpr std::size_t count = 1 << 20;
  std::vector<std::vector<int>> arrays(5, counting(count));
  std::vector<Buffer<int>> buffers(arrays.size());  // without them, each would be handed back
  std::ranges::transform(arrays, buffers.begin(), [&](auto& array) { return manager.wrap(array); });
  for (std::size_t step = 0; step < 3 * arrays.size(); ++step) {
    const Buffer<int>& buffer = buffers[step % arrays.size()];
    manager.iterate(kernels[step % kernels.size()], count, inout(buffer), 1, count).wait();
    EXPECT_LE(manager.stats().device_memory, cap);
  }
  manager.wait();
  for (const std::vector<int>& values : arrays) {
    EXPECT_EQ(values, counting(count, 3));
  }
  EXPECT_GT(manager.stats().evictions, 0U);
}

TEST_F(CudaGpu, BuffersAreEvictedUnderACap) {
  Config config = on_cuda();
  config.device_memory = 10 << 20;
  TaskManager manager{config};
  expect_eviction(manager, {manager.register_task("kernels/basic.cu", "add")}, 10 << 20);
}

/// For tests that need a machine whose one card is reached by both APIs.
class CudaAndOpenCl : public CudaGpu {
 protected:
  void SetUp() override {
    CudaGpu::SetUp();
    if (IsSkipped()) {
      return;
    }
    const std::vector<DeviceInfo> found = TaskManager{{.devices = "auto"}}.devices();
    if (found.size() != 2 || found[0].api == found[1].api) {
      GTEST_SKIP() << "needs one card under both APIs";
    }
    ASSERT_EQ(found[0].uuid.size(), 32U);
    ASSERT_EQ(found[0].uuid, found[1].uuid);
  }

  const KernelOptions for_the_driver{.options = {"-cl-nv-verbose"}};

  static std::uint64_t tasks_on(const TaskManager& manager, const std::string& api) {
    const std::vector<DeviceStats> all = manager.stats().devices;
    return (all[0].id.starts_with(api) ? all[0] : all[1]).device_tasks;
  }
};

TEST_F(CudaAndOpenCl, ShareBuffersAndTheCap) {
  TaskManager manager{{.devices = "auto", .device_memory = 10 << 20}};
  expect_eviction(manager,
                  {manager.register_task("kernels/basic.cu", "add"),
                   manager.register_task("kernels/basic.cl", "add", for_the_driver)},
                  10 << 20);
  EXPECT_EQ(tasks_on(manager, "cuda"), 8U);
  EXPECT_EQ(tasks_on(manager, "opencl"), 7U);
}

TEST_F(CudaAndOpenCl, AKernelWithBothFilesStaysWithItsData) {
  constexpr std::size_t count = 1 << 22;
  TaskManager manager{{.devices = "auto"}};
  const Kernel opencl_only = manager.register_task("kernels/basic.cl", "add", for_the_driver);
  Kernel both = manager.register_task("kernels/basic.cl", "add");
  both.add("kernels/basic.cu", "add");

  std::vector<int> placed = counting(count);
  std::vector<int> fresh = counting(count);
  const auto on_opencl = manager.wrap(placed);
  manager.iterate(opencl_only, count, inout(on_opencl), 1, count);
  for (int step = 0; step < 4; ++step) {
    manager.iterate(both, count, inout(on_opencl), 1, count);
  }
  manager.wait();
  EXPECT_EQ(tasks_on(manager, "cuda"), 0U);

  manager.iterate(both, count, inout(manager.wrap(fresh)), 1, count);
  manager.wait();
  EXPECT_EQ(tasks_on(manager, "cuda"), 1U) << "a tie goes to CUDA";

  manager.iterate(both, count, split(inout(manager.wrap(fresh))), 4, piece_size);
  manager.wait();
  EXPECT_EQ(tasks_on(manager, "opencl"), 5U) << "a loop is not split between a card's APIs";
  EXPECT_EQ(placed, counting(count, 5));
  EXPECT_EQ(fresh, counting(count, 5));
}

/// Faults the device, and prints what is wrong with the aftermath.
bool survives_a_wild_write(const Config& config) {
  TaskManager manager{config};
  const auto lost = manager.allocate<int>(1);
  const auto kept = manager.allocate<int>(1);
  Kernel add = manager.register_task("kernels/basic.cu", "add");
  add.add([](std::span<int> values, int amount, unsigned /*count*/) { values[0] += amount; });

  const Task wild = manager.iterate(
      manager.register_task("kernels/basic.cu", "write_wild", {.unchecked = true}), 1, inout(lost));
  const auto reported = throws(ErrorCode::device_lost, "", [&] { wild.wait(); });
  const auto spoiled = throws(ErrorCode::device_lost, "", [&] { (void)lost.read(); });
  manager.iterate(add, 1, inout(kept), 7, 1);
  const int value = kept.read()[0];
  const bool retired = manager.stats().devices.at(0).lost;
  std::cerr << reported.message() << "\n" << spoiled.message() << "\n" << value << " " << retired;
  return reported && spoiled && value == 7 && retired;
}

TEST_F(CudaGpu, AWildWriteLosesTheDeviceAndTheCpuGoesOn) {
  // A fault spoils the context for the whole process, so it happens in a new one.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(std::exit(survives_a_wild_write(on_cuda()) ? 0 : 1), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace ceria::test
