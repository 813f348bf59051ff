// What is left of the host's memory, and devices that keep their copies in it.

#include "TaskManager/base/system_limits.hpp"
#include "tests/drivers/support.hpp"

#include <thread>

namespace ceria::test {
namespace {

class MadeUpMachine : public testing::Test {
 protected:
  MadeUpMachine() { root.write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n"); }

  void expect_available(std::size_t bytes, const char* bound) const {
    const AvailableMemory available = detail::memory_left(root.path());
    EXPECT_EQ(available.bytes, bytes);
    EXPECT_STREQ(available.bound, bound);
  }

  const TemporaryFolder root;
};

TEST_F(MadeUpMachine, TheTightestGroupAboveTheProcessCountsWithoutItsFileCache) {
  root.write("proc/self/cgroup", "0::/jobs/mine\n");
  root.write("sys/fs/cgroup/jobs/mine/memory.max", "max\n");
  root.write("sys/fs/cgroup/jobs/mine/memory.current", "100\n");
  expect_available(8'192'000, "on this machine");
  root.write("sys/fs/cgroup/jobs/memory.max", "5000\n");
  root.write("sys/fs/cgroup/jobs/memory.current", "4000\n");
  root.write("sys/fs/cgroup/jobs/memory.stat", "anon 3500\ninactive_file 300\nactive_file 200\n");
  expect_available(1500, "in this control group");
  root.write("sys/fs/cgroup/jobs/mine/memory.max", "50\n");
  expect_available(0, "in this control group");
}

TEST_F(MadeUpMachine, AContainerWithVersion1GroupsSeesOnlyItsOwn) {
  root.write("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/abc\n0::/\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  root.write("sys/fs/cgroup/memory/memory.usage_in_bytes", "4000\n");
  root.write("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 300\n");
  expect_available(1300, "in this control group");
}

/// A device that offers 1 GiB, in a control group of 200 MiB on a machine with more.
class InHostMemory : public testing::Test {
 protected:
  InHostMemory() {
    root.write("proc/meminfo", "MemAvailable: 8000000 kB\n");
    root.write("proc/self/cgroup", "0::/\n");
    root.write("sys/fs/cgroup/memory.max", std::to_string(200 * mebibyte));
    settings.system_root = root.path();
  }

  void use(std::size_t mebibytes) const {
    root.write("sys/fs/cgroup/memory.current", std::to_string(mebibytes * mebibyte));
  }

  const TemporaryFolder root;
  detail::Settings settings = fake::default_settings();
  const fake::Device device =
      bumping_device({.describe = [](DeviceInfo& info) { info.uses_host_memory = true; }});
};

TEST_F(InHostMemory, TheBudgetIsUnderHalfOfWhatTheGroupLeaves) {
  TaskManager manager = fake::make_manager({device, bumping_device({.index = 1})}, settings);
  EXPECT_EQ(manager.device_memory(manager.devices()[0]), 90 * mebibyte);
  EXPECT_GT(manager.device_memory(manager.devices()[1]), 900 * mebibyte);
}

TEST_F(InHostMemory, EvictionStartsSoonerOnceTheProgramHasFilledMemory) {
  TaskManager manager = fake::make_manager({device}, settings);
  const Kernel bump = register_bump(manager);
  use(160);
  std::vector<Buffer<char>> buffers;
  for (int index = 0; index < 10; ++index) {
    manager.spawn(bump, inout(buffers.emplace_back(manager.allocate<char>(8 * mebibyte)))).wait();
    use(160 + device.counts().memory / mebibyte);
  }
  EXPECT_EQ(device.counts().peak_memory, 16 * mebibyte);
  use(0);
  std::this_thread::sleep_for(std::chrono::milliseconds(150));
  for (const Buffer<char>& buffer : buffers) {
    manager.spawn(bump, inout(buffer)).wait();
    EXPECT_EQ(buffer.read()[0], 2);
  }
  EXPECT_EQ(device.counts().peak_memory, 80 * mebibyte);
}

TEST_F(InHostMemory, ATaskAloneMayTakeWhatIsLeftButNoMore) {
  TaskManager manager = fake::make_manager({device}, settings);
  const Kernel bump = register_bump(manager);
  use(170);
  const auto run = [&](std::size_t mebibytes) {
    const Buffer<char> buffer = manager.allocate<char>(mebibytes * mebibyte);
    manager.spawn(bump, inout(buffer)).wait();
    return buffer.read()[0];
  };
  EXPECT_EQ(run(24), 1);
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, {"30 MiB", "available in this control group"},
                         [&] { run(40); }));
}

}  // namespace
}  // namespace ceria::test
