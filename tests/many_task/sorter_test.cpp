#include "examples/many_task/sorter.hpp"

#include "examples/many_task/keys.hpp"
#include "tests/many_task/reference.hpp"
#include "tests/support/run_program.hpp"

#include <gtest/gtest.h>
#include <ceria/ceria.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace many_task::test {
namespace {

/// Sizes at which a few thousand keys make many tiles, runs, chunks and buckets. A tile has 80
/// keys of 32 bits or 48 of 64 bits, and a chunk 640 or 384.
constexpr Tuning miniature{
    .chunk_bytes = 2048, .group = 16, .grain_bytes = 20, .bucket_keys = 16, .device_keys = 100};

template <class Key>
void expect_sorts(ceria::TaskManager& manager, Sorter<Key>& sorter, const std::vector<Key>& input) {
  std::vector<Key> keys = input;
  sorter.sort(manager.wrap(keys));
  EXPECT_TRUE(is_sort_of(input, keys));
}

template <class Key>
void expect_sorts_lengths(ceria::TaskManager& manager, Where where, const Tuning& tuning,
                          const std::vector<std::size_t>& lengths) {
  SCOPED_TRACE(typeid(Key).name());
  Sorter<Key> sorter(manager, where, tuning);
  for (const std::size_t length : lengths) {
    expect_sorts(manager, sorter, awkward_keys<Key>(length));
  }
}

void expect_sorts_types(ceria::TaskManager& manager, Where where, const Tuning& tuning,
                        const std::vector<std::size_t>& lengths) {
  expect_sorts_lengths<std::uint32_t>(manager, where, tuning, lengths);
  expect_sorts_lengths<std::uint64_t>(manager, where, tuning, lengths);
  expect_sorts_lengths<std::int32_t>(manager, where, tuning, lengths);
  expect_sorts_lengths<std::int64_t>(manager, where, tuning, lengths);
  expect_sorts_lengths<float>(manager, where, tuning, lengths);
  expect_sorts_lengths<double>(manager, where, tuning, lengths);
}

template <class Key>
void expect_sorts_distributions(ceria::TaskManager& manager, Where where, std::size_t length) {
  Sorter<Key> sorter(manager, where, miniature);
  std::vector<Key> keys(length);
  for (std::size_t i = 0; i < distribution_names.size(); ++i) {
    SCOPED_TRACE(distribution_names[i]);
    generate(manager, manager.wrap(keys).template as<WordOf<Key>>(), kind_of<Key>,
             static_cast<Distribution>(i));
    manager.wait();
    expect_sorts(manager, sorter, keys);
  }
  // The kernels and the splitters pad with the greatest rank, and nothing lies below the least.
  for (const WordOf<Key> rank : {WordOf<Key>{0}, ~WordOf<Key>{0}}) {
    const auto key = std::bit_cast<Key>(KeyOrder<WordOf<Key>>(kind_of<Key>).from_rank(rank));
    expect_sorts(manager, sorter, std::vector<Key>(length, key));
  }
}

void expect_sorts_everything(ceria::TaskManager& manager, Where where) {
  expect_sorts_types(manager, where, miniature,
                     {0, 1, 2, 47, 48, 49, 80, 81, 384, 385, 640, 641, 1920, 6007});
  expect_sorts_distributions<std::uint32_t>(manager, where, 5003);
  expect_sorts_distributions<double>(manager, where, 3001);
}

std::size_t opencl_count() {
  return std::ranges::count(ceria::devices(), ceria::Api::opencl, &ceria::DeviceInfo::api);
}

class SortOnDevice : public testing::Test {
 protected:
  void SetUp() override {
    if (opencl_count() == 0) {
      GTEST_SKIP() << "no OpenCL device";
    }
  }
};

TEST(Sort, OnCpuWorkers) {
  for (const int workers : {1, 3}) {
    ceria::TaskManager manager{{.cpu_workers = workers, .devices = "none"}};
    expect_sorts_everything(manager, Where::any);
  }
}

TEST(Sort, DividesALargeSortIntoManyTasks) {
  ceria::TaskManager manager{{.cpu_workers = 4, .devices = "none"}};
  expect_sorts_lengths<float>(manager, Where::cpu, {}, {200003});
  EXPECT_GE(manager.stats().cpu_tasks, 16U);
}

TEST(Sort, RefusesADeviceThatIsNotThere) {
  ceria::TaskManager manager{{.devices = "none"}};
  EXPECT_THROW(Sorter<float>(manager, Where::device), ceria::Error);
  EXPECT_THROW(Sorter<float>(manager, Where::together), ceria::Error);
}

TEST(Sort, SurveyNoticesDisorderAndLostKeys) {
  ceria::TaskManager manager{{.devices = "none"}};
  const auto look = [&](const std::vector<std::uint32_t>& keys) {
    return survey<std::uint32_t>(manager, manager.borrow(keys), Kind::unsigned_integer);
  };
  const Survey input = look({3, 0, 2, 1});
  EXPECT_TRUE(look({0, 1, 2, 3}).sorts(input));
  EXPECT_FALSE(look({0, 2, 1, 3}).sorts(input));
  EXPECT_FALSE(look({0, 0, 3, 3}).sorts(input));
}

TEST(Sort, ChooserKeepsToTheFastestAndNoticesAChange) {
  std::map<Where, double> cost{{Where::device, 3}, {Where::together, 2}, {Where::cpu, 4}};
  Chooser chooser({Where::device, Where::together, Where::cpu});
  const auto share_of = [&](Where expected) {
    int chosen = 0;
    for (int i = 0; i < 1000; ++i) {
      const Where where = chooser.next();
      chooser.learn(where, cost[where]);
      chosen += where == expected ? 1 : 0;
    }
    return chosen;
  };
  EXPECT_GT(share_of(Where::together), 970);
  cost[Where::cpu] = 1;
  EXPECT_GT(share_of(Where::cpu), 750);
}

TEST_F(SortOnDevice, Alone) {
  ceria::TaskManager manager{{.devices = "opencl:0"}};
  expect_sorts_everything(manager, Where::device);
  EXPECT_EQ(manager.stats().cpu_tasks, 2 * distribution_names.size());  // they make the keys
}

TEST_F(SortOnDevice, MovesEachKeyOnceEachWay) {
  ceria::TaskManager manager{{.devices = "opencl:0"}};
  const auto input = awkward_keys<std::int32_t>(6007);
  const auto keys = manager.allocate<std::int32_t>(input.size() + 2);
  std::ranges::copy(input, keys.write().begin() + 1);
  Sorter<std::int32_t>(manager, Where::device, miniature).sort(keys.slice(1, input.size()));

  EXPECT_EQ(manager.stats().bytes_uploaded, input.size() * sizeof(std::int32_t));
  EXPECT_EQ(manager.stats().bytes_downloaded, input.size() * sizeof(std::int32_t));
  const auto result = keys.read();
  EXPECT_TRUE(is_sort_of(input, {result.begin() + 1, result.end() - 1}));
  EXPECT_EQ(result.front(), 0);
  EXPECT_EQ(result.back(), 0);
}

TEST_F(SortOnDevice, WithTheUsualTiles) {
  ceria::TaskManager manager{{.devices = "opencl:0"}};
  expect_sorts_lengths<float>(manager, Where::device, {.chunk_bytes = 1 << 17}, {100003});
}

TEST_F(SortOnDevice, TogetherWithTheCpu) {
  ceria::TaskManager manager{{.cpu_workers = 2, .devices = "opencl:0"}};
  expect_sorts_everything(manager, Where::together);
  EXPECT_GT(manager.stats().device_tasks, 0U);
}

TEST_F(SortOnDevice, TwoTogetherWithTheCpu) {
  if (opencl_count() < 2) {
    GTEST_SKIP() << "needs two OpenCL devices";
  }
  ceria::TaskManager manager{{.cpu_workers = 2, .devices = "opencl:0,opencl:1"}};
  expect_sorts_types(manager, Where::together, miniature, {1, 6007});
  for (const ceria::DeviceStats& device : manager.stats().devices) {
    EXPECT_GT(device.device_tasks, 0U) << device.id;
  }
}

TEST_F(SortOnDevice, WithMoreKeysThanFit) {
  for (const std::string devices : {"opencl:0", "opencl"}) {
    ceria::TaskManager manager{{.devices = devices, .device_memory = 32 << 10}};
    expect_sorts_lengths<std::int64_t>(manager, Where::device, miniature, {300, 20011});
    expect_sorts_distributions<float>(manager, Where::device, 10007);
    EXPECT_GT(manager.stats().bytes_uploaded, 20011 * sizeof(std::int64_t));
  }
}

TEST_F(SortOnDevice, LeavesToTheCpuWhatNoDeviceCanHold) {
  ceria::TaskManager manager{{.devices = "opencl:0", .device_memory = 16}};
  expect_sorts_lengths<std::int64_t>(manager, Where::device, miniature, {500});
}

TEST_F(SortOnDevice, AnyTriesEachChoiceButLeavesFewKeysToTheCpu) {
  ceria::TaskManager manager{{.cpu_workers = 2, .devices = "opencl:0"}};
  Sorter<std::uint32_t> sorter(manager, Where::any, miniature);
  const auto sort = [&](std::size_t length) {
    const auto input = awkward_keys<std::uint32_t>(length);
    auto keys = input;
    const Where where = sorter.sort(manager.wrap(keys));
    EXPECT_TRUE(is_sort_of(input, keys));
    return where;
  };
  EXPECT_EQ(sort(99), Where::cpu);
  std::map<Where, int> tries;
  for (int i = 0; i < 6; ++i) {
    ++tries[sort(2000)];
  }
  EXPECT_EQ(tries,
            (std::map<Where, int>{{Where::cpu, 2}, {Where::device, 2}, {Where::together, 2}}));
}

// Few enough keys for a simulator, yet every kernel runs, with a short last tile, run and part.
TEST_F(SortOnDevice, EveryKernel) {
  ceria::TaskManager manager{{.devices = "opencl:0"}};
  RecordProperty("device", manager.devices()[0].name);
  expect_sorts_lengths<float>(manager, Where::device, miniature, {33, 1500});
  expect_sorts_lengths<std::int64_t>(manager, Where::device, miniature, {801});
  if (manager.devices()[0].name.starts_with("Oclgrind")) {
    const Tuning full_groups{.chunk_bytes = 6000, .runs_per_chunk = 1, .grain_bytes = 12};
    expect_sorts_lengths<std::uint32_t>(manager, Where::device, full_groups, {3300});
  }
}

TEST(Sort, KernelsHaveNoRaceOrBadAccessUnderOclgrind) {
  if (ceria::test::find_program("oclgrind").empty()) {
    GTEST_SKIP() << "oclgrind is not installed";
  }
  const ceria::test::TemporaryFolder folder;
  const auto result = ceria::test::run_program(
      {"oclgrind", "--data-races", "--uniform-writes",
       std::filesystem::read_symlink("/proc/self/exe"), "--gtest_filter=SortOnDevice.EveryKernel",
       "--gtest_output=json:" + (folder / "result.json").string()});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(result.err, "");
  EXPECT_NE(ceria::test::read_file(folder / "result.json").find("Oclgrind"), std::string::npos);
}

TEST(Sort, LargeOnAGpu) {
  const std::vector<ceria::DeviceInfo> devices = ceria::devices();
  const auto gpu = std::ranges::find_if(devices, [](const ceria::DeviceInfo& device) {
    return device.api == ceria::Api::opencl && device.type == ceria::DeviceType::gpu;
  });
  if (gpu == devices.end()) {
    GTEST_SKIP() << "no GPU";
  }
  ceria::TaskManager manager{{.devices = gpu->id}};
  expect_sorts_types(manager, Where::device, {.chunk_bytes = 1 << 18}, {1000003});
}

}  // namespace
}  // namespace many_task::test
