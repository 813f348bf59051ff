// When the program's own memory is pinned in place, and when that ends.

#include "TaskManager/base/pages.hpp"
#include "TaskManager/base/tuning.hpp"
#include "tests/devices/cells.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace ceria::test {
namespace {

class Pinning : public Cells {
 protected:
  static constexpr std::size_t count = 1 << 19;
  static constexpr std::size_t bytes = count * sizeof(int);

  void SetUp() override {
    device = fake::Device({.pins_in_place = true});
    Cells::SetUp();
    if (!detail::pages_stay_put(values.data(), bytes)) {
      GTEST_SKIP() << "this Linux is too old to pin in place";
    }
  }
  void TearDown() override { owner.reset(); }

  /// Takes the buffer to the device and back so many times.
  void cross(const Buffer<int>& buffer, int rounds) {
    for (int round = 0; round < rounds; ++round) {
      const int before = ++buffer.write()[round];
      run("raise_all", inout(buffer));
      ASSERT_EQ(buffer.read()[round], before + 1);
    }
  }

  /// Pins that are no stage buffers. Only the fake device tells.
  std::size_t pins() {
    return device.counts().pinned - manager().stats().stage_memory / detail::tuning::stage_bytes;
  }

  /// Puts fresh pages at the same address, as freeing an array and making another may.
  static void replace_pages(std::span<int> array, int value) {
    ASSERT_EQ(mmap(array.data(), bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
              array.data());
    std::ranges::fill(array, value);
  }

  static std::shared_ptr<int> map_pages(int sharing) {
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    return {static_cast<int*>(pages), [](int* data) { munmap(data, bytes); }};
  }

  std::shared_ptr<int> pages = map_pages(MAP_PRIVATE);
  std::span<int> values{pages.get(), count};
};

using PinCounts = Pinning;
INSTANTIATE_TEST_SUITE_P(On, PinCounts, testing::Values<std::string>("fake"), device_name);
INSTANTIATE_TEST_SUITE_P(On, Pinning, each_device, device_name);

TEST_P(PinCounts, OnlyMemoryThatKeepsCrossingIsPinned) {
  const Buffer<int> buffer = manager().wrap(values);
  cross(buffer, 2);
  EXPECT_EQ(pins(), 0U);
  cross(buffer, 1);
  EXPECT_EQ(pins(), 1U);
  cross(buffer.slice(100, 1000), 3);
  EXPECT_EQ(pins(), 1U);
}

TEST_P(PinCounts, EveryHandBackEndsThePin) {
  const std::vector<std::function<void(Buffer<int>&)>> ways{
      [&](Buffer<int>&) { manager().wait(); },
      [](Buffer<int>& buffer) { buffer.release(); },
      [](Buffer<int>& buffer) { buffer.slice(7, 1).release(); },
      [](Buffer<int>& buffer) { buffer = {}; },
      [&](Buffer<int>& buffer) {
        const Task last = run("raise_all", inout(buffer));
        buffer = {};
        last.wait();
      },
      [&](Buffer<int>&) { static_cast<void>(manager().wrap(values.first(1))); }};
  for (const auto& hand_back : ways) {
    Buffer<int> buffer = manager().wrap(values);
    cross(buffer, 3);
    ASSERT_EQ(pins(), 1U);
    hand_back(buffer);
    EXPECT_EQ(pins(), 0U) << "way " << &hand_back - ways.data();
    manager().wait();
  }
}

TEST_P(PinCounts, ALoopThatHandsBackPinsEverMoreRarely) {
  const Buffer<int> buffer = manager().wrap(values);
  std::size_t pinned_rounds = 0;
  for (int round = 0; round < 6; ++round) {
    cross(buffer, 5);
    pinned_rounds += pins();
    manager().wait();
  }
  EXPECT_EQ(pinned_rounds, 2U);
}

TEST_P(PinCounts, NoByteIsPinnedThatTheProgramHasBack) {
  const Buffer<int> buffer = manager().wrap(values);
  manager().wait();
  cross(buffer.slice(0, count / 2), 8);
  EXPECT_EQ(pins(), 0U);
  cross(buffer, 1);
  EXPECT_EQ(pins(), 1U);
}

TEST_P(PinCounts, ANewWrapOutlastsTheEndOfTheOldOne) {
  Buffer<int> buffer = manager().wrap(values);
  buffer = manager().wrap(values);
  cross(buffer, 3);
  EXPECT_EQ(pins(), 1U);
}

TEST_P(PinCounts, SharedPagesAreStaged) {
  const std::shared_ptr<int> shared = map_pages(MAP_SHARED);
  const std::span array(shared.get(), count);
  const auto buffer = manager().borrow(array);
  cross(buffer, 4);
  EXPECT_EQ(pins(), 0U);
}

TEST_P(Pinning, AnotherArrayAtTheSameAddressIsSeen) {
  const Buffer<int> first = manager().wrap(values);
  cross(first, 4);
  manager().wait();
  replace_pages(values, 10);
  run("raise_all", inout(first));
  EXPECT_EQ(first.read().back(), 11);

  // Nothing is handed back this time, but the device has no copy either.
  cross(first, 6);
  static_cast<void>(first.write());
  replace_pages(values, 30);
  const Buffer<int> second = manager().wrap(values);
  run("raise_all", inout(second));
  EXPECT_EQ(second.read().back(), 31);
}

TEST_P(Pinning, AForkLeavesBothProcessesTheirValues) {
  const Buffer<int> buffer = manager().wrap(values);
  cross(buffer, 4);
  std::array<int, 2> channel{};
  ASSERT_EQ(pipe(channel.data()), 0);
  const pid_t child = fork();
  if (char word = 0; child == 0) {
    _exit(read(channel[0], &word, 1) == 1 ? values.back() : 0);
  }
  cross(buffer, 3);
  EXPECT_EQ(buffer.read().back(), 7);
  ASSERT_EQ(write(channel[1], "x", 1), 1);
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 4);
  std::ranges::for_each(channel, close);
}

TEST(Pages, StayPutOnlyInPrivateMemoryOfARecentLinux) {
  const std::filesystem::path root = testing::TempDir() + "pages-" + std::to_string(getpid());
  std::filesystem::create_directories(root / "proc/sys/kernel");
  std::filesystem::create_directories(root / "proc/self");
  std::ofstream(root / "proc/self/maps") << "1000-3000 rw-p 00000000 00:00 0    [heap]\n"
                                            "3000-4000 rw-p 00000000 00:00 0 \n"
                                            "4000-5000 rw-p 00002000 fe:01 77   /a file\n"
                                            "6000-7000 rw-p 00000000 00:00 0\n"
                                            "8000-9000 rw-p 00000000 00:00 0\n"
                                            "9000-a000 r--p 00000000 00:00 0\n";
  const auto stay = [&](const char* release, std::uintptr_t begin, std::uintptr_t end) {
    std::ofstream(root / "proc/sys/kernel/osrelease") << release << '\n';
    return detail::pages_stay_put(detail::Span{begin, end}.data(), end - begin, root);
  };
  EXPECT_TRUE(stay("5.12.0", 0x1010, 0x4000));
  EXPECT_TRUE(stay("6.1.0-18-amd64", 0x8000, 0x9000));
  EXPECT_FALSE(stay("5.4.0-42-generic", 0x1010, 0x4000));
  EXPECT_FALSE(stay("4.18.0", 0x1010, 0x4000));
  EXPECT_FALSE(stay("6.1.0", 0x1010, 0x4001));
  EXPECT_FALSE(stay("6.1.0", 0x6000, 0x9000));
  EXPECT_FALSE(stay("6.1.0", 0x8000, 0x9001));
  std::filesystem::remove_all(root);
}

TEST_P(PinCounts, OneDirectionReusesTheOthersStages) {
  std::vector<int> large(4 * detail::tuning::stage_bytes / sizeof(int), 1);
  const auto buffer = manager().borrow(large);
  device.hold();  // so that the download is asked for while the uploads have their stages
  run("raise_all", inout(buffer));
  buffer.prefetch();
  EXPECT_TRUE(comes_true([&] { return device.counts()[fake::Op::launch] == 1; }));
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  device.resume();
  EXPECT_EQ(buffer.read().back(), 2);
  EXPECT_EQ(manager().stats().stage_memory, 4 * detail::tuning::stage_bytes);
}

}  // namespace
}  // namespace ceria::test
