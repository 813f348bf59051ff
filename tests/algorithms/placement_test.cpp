// Where the steps run under `Target::any`, and how their kernels are registered.
#include "tests/algorithms/pipeline.hpp"
#include "tests/support/stand_in.hpp"

namespace ceria::test {
namespace {

TEST(AlgorithmKernels, LeaveTheProgramsNamesAlone) {
  TaskManager manager({.cpu_workers = 1, .devices = "none"});
  const Kernel own = manager.register_task("scan_tiles", [] {});
  const Pipeline pipeline(manager, 100);
  const auto expected = pipeline.refill(1);
  pipeline.submit();
  EXPECT_TRUE(pipeline.has_kept(expected));
  EXPECT_EQ(manager.find_task("scan_tiles").state(), own.state());
}

TEST(AlgorithmKernels, AreRegisteredOnceAndEndWithTheirManager) {
  std::weak_ptr<detail::Context> core;
  {
    TaskManager manager({.cpu_workers = 1, .devices = "none"});
    core = manager.core().weak_from_this();
    const Buffer<int> numbers = manager.allocate<int>(10);
    exclusive_scan(manager, numbers, numbers);
    const Kernel first = manager.find_task("ceria::cpu::scan_tiles<uint>");
    exclusive_scan(manager, numbers, numbers);
    EXPECT_EQ(manager.find_task(first.name()).state(), first.state());
  }
  EXPECT_TRUE(core.expired());
}

TEST(AlgorithmKernels, AreNotCompiledWithoutAGpu) {
  if (std::ranges::count(devices(), DeviceType::cpu, &DeviceInfo::type) != std::ssize(devices())) {
    GTEST_SKIP() << "this machine has a GPU";
  }
  TaskManager manager({.cpu_workers = 1, .devices = "auto"});
  Pipeline(manager, 100).submit().wait();
  EXPECT_EQ(manager.stats().programs_compiled + manager.stats().programs_loaded, 0U);
}

// The cost model starts empty, so it tries steps on each processor, and they must understand each
// other's scratch.
TEST(AlgorithmPlacement, MayMixProcessors) {
  const std::string device = first_device(Api::opencl);
  if (device.empty()) {
    GTEST_SKIP() << "no OpenCL device";
  }
  const TemporaryFolder cache;
  TaskManager manager({.cpu_workers = 2, .devices = device, .cache_dir = cache.path()});
  stand_in_for_gpus(manager);
  const Pipeline pipeline(manager, 180'000);
  for (std::size_t round = 0; round < 6; ++round) {
    const auto expected = pipeline.refill(round);
    pipeline.submit(round % 3 == 2 ? Target::device : Target::any);
    ASSERT_TRUE(pipeline.has_kept(expected));
  }
}

TEST(AlgorithmPlacement, LeavesADeviceThatIsTooSmall) {
  const std::string device = first_device(Api::opencl);
  if (device.empty()) {
    GTEST_SKIP() << "no OpenCL device";
  }
  TaskManager manager({.cpu_workers = 2, .devices = device, .device_memory = 1 << 20});
  stand_in_for_gpus(manager);
  const Pipeline pipeline(manager, 180'000);
  const auto expected = pipeline.refill(1);
  pipeline.submit();
  EXPECT_TRUE(pipeline.has_kept(expected));
}

/// A pipeline whose input a kernel of the program's makes on a CUDA device.
class AfterAKernel : public testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override {
    if (first_device(Api::cuda).empty()) {
      GTEST_SKIP() << "no CUDA device";
    }
    machine.emplace(Config{.devices = "auto"});
    pipeline.emplace(*machine, GetParam());
    make = machine->register_source(R"(kernel void make(global uint* keys, global uint* values) {
      const uint i = get_global_id(0);
      keys[i] = i % 2 * i * 2654435761u;
      values[i] = i;
    })",
                                    "make");
  }

  Task step() {
    machine->create_task(make)
        .on(Target::device)
        .iterate(GetParam(), discard(pipeline->keys), discard(pipeline->values));
    return pipeline->submit();
  }

  /// Once the costs are known, `run` uses neither the workers nor the link.
  template <class Run>
  void expect_on_device(Run run) {
    for (int round = 0; round < 20; ++round) {
      run().wait();
    }
    const Stats before = machine->stats();
    for (int round = 0; round < 10; ++round) {
      run().wait();
    }
    const Stats after = machine->stats();
    EXPECT_EQ(after.cpu_tasks, before.cpu_tasks);
    EXPECT_EQ(after.bytes_uploaded, before.bytes_uploaded);
    EXPECT_EQ(after.bytes_downloaded, before.bytes_downloaded);

    Pipeline::Numbers values(GetParam());
    std::iota(values.begin(), values.end(), 0);
    Pipeline::Numbers keys = values;
    std::ranges::for_each(keys, [](std::uint32_t& i) { i = i % 2 * i * 2654435761U; });
    EXPECT_TRUE(pipeline->has_kept(Pipeline::expected(keys, values)));
  }

  std::optional<TaskManager> machine;
  std::optional<Pipeline> pipeline;
  Kernel make;
};
INSTANTIATE_TEST_SUITE_P(, AfterAKernel, testing::Values(1000, 50'000, 1'000'000));

TEST_P(AfterAKernel, SubmittedStepsStayOnItsDevice) {
  expect_on_device([&] { return step(); });
}

TEST_P(AfterAKernel, ReplayedStepsStayOnItsDevice) {
  const Graph graph = machine->record([&] { step(); });
  expect_on_device([&] { return graph.replay(5); });
}

}  // namespace
}  // namespace ceria::test
