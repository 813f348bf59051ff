// What drivers cannot do, and how a program hears of it.

#include "Gpu/opencl/launch_plan.hpp"
#include "tests/drivers/support.hpp"

namespace ceria::test {
namespace {

/// Its driver says 256 of the device, and `most` of the kernel `note`, which stores its group's
/// size.
fake::Device device_with_kernel_limit(int index, std::size_t most,
                                      DeviceType type = DeviceType::gpu) {
  fake::Device device({.index = index, .type = type, .describe = [](DeviceInfo& info) {
                         info.max_group_size = 256;
                       }});
  device.add_kernel({.name = "note", .parameters = {fake::buffer<int>()}, .max_group_size = most},
                    [](const fake::Call& call) {
                      call.buffer<int>(0)[0] = static_cast<int>(call.group->count());
                    });
  return device;
}

TEST(GroupLimit, TheKernelsCountsAboveAndBelowTheDevices) {
  for (const std::size_t most : {32, 512}) {
    TaskManager manager = fake::make_manager({device_with_kernel_limit(0, most)});
    const Kernel note = manager.register_source("// note", "note", {.api = Api::opencl});
    const Buffer<int> size = manager.allocate<int>(1);
    EXPECT_EQ(note.max_group_size(), most);
    manager.create_task(note).group_size(most).iterate(1024, out(size));
    EXPECT_EQ(size.read()[0], static_cast<int>(most));
    EXPECT_TRUE(fails_with(ErrorCode::limit_exceeded, {"limit of " + std::to_string(most)}, [&] {
      manager.create_task(note).group_size(2 * most).iterate(1024, out(size));
    }));
  }
}

TEST(GroupLimit, IsTheLeastOfTheProcessorsThatTheTargetAllows) {
  TaskManager manager =
      fake::make_manager({device_with_kernel_limit(0, 512), device_with_kernel_limit(1, 128),
                          device_with_kernel_limit(2, 32, DeviceType::cpu)});
  Kernel note = manager.register_task("note", [](std::span<int>) {});
  EXPECT_EQ(note.max_group_size(), SIZE_MAX);
  note.add_source("// note", "note", {.api = Api::opencl});
  EXPECT_EQ(note.max_group_size(), 128U);
  EXPECT_EQ(note.max_group_size(Target::device), 32U);
  EXPECT_EQ(note.max_group_size(Target::cpu), SIZE_MAX);
  EXPECT_TRUE(fails_with(ErrorCode::invalid_state, {"empty"},
                         [] { static_cast<void>(Kernel().max_group_size()); }));
}

TEST(LongRange, IsRefusedUnlessTheDriverIsKnownToTakeIt) {
  const auto check = [](const char* platform, Range range) {
    DeviceInfo device;
    device.platform = platform;
    detail::opencl::check_extents({}, range, device);
  };
  constexpr std::size_t too_long = std::size_t{1} << 32U;
  constexpr const char* amd = "AMD Accelerated Parallel Processing";
  EXPECT_NO_THROW(check(amd, Range{too_long - 1, 4}));
  EXPECT_NO_THROW(check("NVIDIA CUDA", too_long));
  for (const Range range : {Range{too_long}, Range{2, too_long}}) {
    EXPECT_TRUE(fails_with(ErrorCode::limit_exceeded, {"4294967296 indices", "two dimensions"},
                           [&] { check(amd, range); }));
  }
}

TEST(WideSum, RunsOnAnotherProcessorIfTheDeviceLacksItsAtomics) {
  if (find_program("ceria-compiler").empty() ||
      std::ranges::count(devices(), "opencl:0", &DeviceInfo::id) == 0) {
    GTEST_SKIP() << "no compiler for the workers, or no OpenCL device";
  }
  TaskManager manager({.devices = "opencl:0"});
  const Kernel count = manager.register_source(
      "#include <ceria/reduce.h>\n"
      "kernel void count(global long* total) { CERIA_SUM(long, total, 1L << 32); }",
      "count");
  const auto run = [&](Target target) {
    const auto total = manager.allocate<std::int64_t>(1);
    manager.create_task(count).on(target).iterate(64, reduce(total, sum));
    return total.read()[0] >> 32;
  };
  EXPECT_EQ(run(Target::any), 64);
  try {
    EXPECT_EQ(run(Target::device), 64);
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::unsupported);
    EXPECT_TRUE(mentions(error.what(), {"needs cl_khr_int64_base_atomics, which opencl:0"}));
  }
}

}  // namespace
}  // namespace ceria::test
