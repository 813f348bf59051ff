#include "tests/columns/reference.hpp"
#include "tests/support/run_program.hpp"

#include <gtest/gtest.h>
#include <ceria/ceria.hpp>

#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace columns::test {
namespace {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;

constexpr Int far = Int{1} << 70U;

/// Small enough that a thousand rows make several chunks and batches, and use a lane twice.
constexpr Tuning miniature{.chunk_rows = 384, .batch_rows = 128, .lanes = 2};

std::size_t opencl_devices() {
  return std::ranges::count(ceria::devices(), ceria::Api::opencl, &ceria::DeviceInfo::api);
}

/// An engine on the first few OpenCL devices.
struct Rig {
  explicit Rig(std::size_t devices, const Tuning& tuning = miniature,
               std::optional<int64_t> memory = {})
      : manager({.cpu_workers = 2,
                 .devices = std::vector{"none", "opencl:0", "opencl:0,opencl:1"}[devices],
                 .device_memory = memory}),
        engine(manager, tuning) {}

  Estimate check(const Query& query, std::size_t rows) { return data.check(engine, query, rows); }

  /// Ranges that end at and beside values that are there, and a sum beyond the type's range.
  template <class T>
  void check_width(unsigned bits, const std::vector<T>& values) {
    const Column column = data.column(values, bits);
    const auto [low, high] = std::minmax<Int>({values[1], values[2]});
    const std::vector folds{sum(column), min(column), max(column)};
    check({.where = {{column, low, high}}, .aggregates = folds}, values.size());
    check({.where = {{column, low + 1, high - 1}}}, values.size());
    check({.where = {{column, -far, far}}, .project = {column}}, values.size());
  }

  /// Every kernel, on columns whose residuals are wide, narrow or absent.
  void check_operators(std::size_t rows, unsigned bits) {
    const Column a = data.column(random_values<int32_t>(rows, -100'000, 70'000), bits);
    const Column b = data.column(random_values<int64_t>(rows, -9, 5), bits);
    const Column key = data.column(random_values<uint32_t>(rows, 3, 40), 7);
    const Source far_away = through(key, data.column(random_values<int32_t>(41, -3, 300), bits));
    Query query{.where = {{a, -70'001, 50'003}, {b, -8, 3}},
                .group_by = {b},
                .aggregates = {sum(a * (2 - b) * far_away), min(a * b), max((7 + b) * a)}};
    check(query, rows);
    query.group_by.push_back(far_away);
    query.project = {far_away, a * a};
    check(query, rows);
  }

  ceria::TaskManager manager;
  Engine engine;
  Reference data{manager};
};

#define SKIP_WITHOUT_DEVICES(count)                    \
  if (opencl_devices() < (count)) {                    \
    GTEST_SKIP() << "needs " << (count) << " devices"; \
  }

TEST(ColumnLayout, PacksHighBitFirstAcrossWords) {
  ceria::TaskManager manager{{.devices = "none"}};
  const std::vector<int32_t> values{0xabc'1 - 5, 0xdef'2 - 5, 0x123'3 - 5, -5};
  const Column column(manager, values, 12);
  EXPECT_TRUE(column.extent().least == -5);
  EXPECT_EQ(column.residual_bits(), 4U);
  EXPECT_EQ(column.approximation().read()[0], 0xabc'def'12U);
  EXPECT_EQ(column.approximation().read()[1], 0x3'000'0000U);
  EXPECT_EQ(column.residuals().read()[0], 0x321U);
}

TEST(ColumnLayout, WidthsFitABudgetAndFavourKeysThenFilters) {
  ceria::TaskManager manager{{.devices = "none"}};
  const auto wide = random_values<int64_t>(1024);
  const auto narrow = random_values<int32_t>(1024, -8, 7);
  const auto key = random_values<uint32_t>(1024, 0, 1000);
  const std::vector<Plain> plain{{wide, Role::value}, {wide}, {narrow}, {key, Role::key}};
  const auto widths = [&](std::size_t bits) { return choose_widths(manager, plain, bits * 128); };
  EXPECT_EQ(widths(13), (std::vector<unsigned>{1, 1, 1, 10}));
  EXPECT_EQ(widths(25), (std::vector<unsigned>{1, 10, 4, 10}));
  EXPECT_EQ(widths(50), (std::vector<unsigned>{4, 32, 4, 10}));
  EXPECT_EQ(widths(999), (std::vector<unsigned>{32, 32, 4, 10}));
  EXPECT_THROW(widths(12), std::invalid_argument);
}

/// Eight widths from the parameter on, so that no test has many programs to compile.
class ColumnWidths : public testing::TestWithParam<unsigned> {
 protected:
  static void check_widths(std::size_t devices) {
    Rig rig(devices, {.chunk_rows = 256});
    for (unsigned bits = GetParam(); bits < GetParam() + 8; ++bits) {
      SCOPED_TRACE(std::to_string(bits) + " bits");
      const std::size_t rows = 290 + bits;
      rig.check_width(bits, random_values<int32_t>(rows));
      rig.check_width(bits, random_values<uint32_t>(rows, 0, low_mask(bits)));
      rig.check_width(bits, random_values<int64_t>(rows));
      rig.check_width(bits, random_values<uint64_t>(rows));
    }
    EXPECT_EQ(rig.manager.stats().device_tasks > 0, devices > 0);
  }
};

TEST_P(ColumnWidths, AreExactWithoutADevice) { check_widths(0); }

TEST_P(ColumnWidths, AreExactOnADevice) {
  SKIP_WITHOUT_DEVICES(1U);
  check_widths(1);
}

INSTANTIATE_TEST_SUITE_P(From, ColumnWidths, testing::Values(1, 9, 17, 25));

/// The parameter is the number of devices.
class ColumnQueries : public testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_DEVICES(GetParam());
    rig = std::make_unique<Rig>(GetParam());
  }
  std::unique_ptr<Rig> rig;
};

TEST_P(ColumnQueries, SelectProjectMultiplyAndGroup) {
  for (const unsigned bits : {1, 7, 32}) {
    rig->check_operators(1999, bits);
  }
  for (const ceria::DeviceStats& device : rig->manager.stats().devices) {
    EXPECT_GT(device.device_tasks, 0U) << device.id;
  }
}

TEST_P(ColumnQueries, AnyLength) {
  for (const std::size_t rows : {0, 1, 31, 32, 33, 127, 128, 129, 384, 385}) {
    SCOPED_TRACE(rows);
    rig->check_operators(rows, 7);
  }
}

TEST_P(ColumnQueries, EveryRangeOfASmallColumn) {
  const Column column = rig->data.column(random_values<int32_t>(100, -3, 3), 1);
  for (int least = -4; least <= 4; ++least) {
    for (int most = least - 1; most <= 4; ++most) {
      rig->check({.where = {{column, least, most}}, .aggregates = {sum(column)}}, 100);
    }
  }
}

TEST_P(ColumnQueries, EmptyAndFullResults) {
  const Column ends = rig->data.column(std::vector<int64_t>{INT64_MIN, INT64_MAX, INT64_MAX}, 7);
  EXPECT_TRUE(rig->engine.run({.where = {{ends, INT64_MIN + 1, INT64_MAX - 1}}}).groups.empty());
  EXPECT_TRUE(rig->engine.run({.where = {{ends, Int{INT64_MAX} + 1, far}}}).groups.empty());
  rig->check({.where = {{ends, INT64_MAX, INT64_MAX}}, .aggregates = {sum(ends), min(ends)}}, 3);
  rig->check({.group_by = {ends}, .aggregates = {sum(ends), max(-1 - ends)}}, 3);

  const Column same = rig->data.column(std::vector<uint64_t>(1000, UINT64_MAX), 1);
  const Result result = rig->engine.run({.aggregates = {sum(same)}});
  EXPECT_EQ(to_string(result.groups.at(0).values.at(0)), "18446744073709551615000");
}

TEST_P(ColumnQueries, ProductsOfExtremesFillAll64Bits) {
  const Column u = rig->data.column(random_values<uint32_t>(1000), 32);
  const Column i = rig->data.column(random_values<int32_t>(1000), 32);
  const Column coarse = rig->data.column(random_values<int32_t>(1000), 7);
  rig->check({.aggregates = {sum(u * u), sum(i * i), sum(u * i), min(i), max(u)}}, 1000);
  rig->check({.aggregates = {min(u * i), max(u * u)}}, 1000);
  rig->check({.aggregates = {sum(u * coarse)}, .project = {coarse * i}}, 1000);
}

TEST_P(ColumnQueries, RowZeroRepresentsItsGroup) {
  const Column key = rig->data.column(std::vector<int32_t>{5, 0, 0, 9, 0}, 7);
  const Result result = rig->engine.run({.group_by = {key}});
  ASSERT_EQ(result.groups.size(), 3U);
  EXPECT_TRUE(result.groups[1].key[0] == 5 && result.groups[1].count == 1);
  EXPECT_EQ(result.groups[1].row, 0U);
  EXPECT_EQ(result.groups[0].row, 1U);
}

TEST_P(ColumnQueries, GroupsOfFewAndOfManyKeys) {
  const Column wide = rig->data.column(random_values<int32_t>(3000, -32, 31), 1);
  for (const int most : {63, 64}) {  // 4096 combinations, and more
    const Column other = rig->data.column(random_values<int64_t>(3000, 0, most), 7);
    rig->check({.group_by = {wide, other}, .aggregates = {sum(other), min(wide)}}, 3000);
  }
}

TEST_P(ColumnQueries, SeveralThreadsAtOnce) {
  const Column a = rig->data.column(random_values<int64_t>(2000), 7);
  const Column b = rig->data.column(random_values<int32_t>(2000, 0, 9), 7);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (int most = thread; most < 10; most += 2) {
        rig->check(
            {.where = {{b, thread, most}, {a, 1, far}}, .group_by = {b}, .aggregates = {sum(a)}},
            2000);
      }
    });
  }
}

TEST_P(ColumnQueries, WorkAfterAPreviewThatThrows) {
  const Column a = rig->data.column(random_values<int64_t>(2000), 7);
  const Query query{.aggregates = {sum(a)}};
  EXPECT_THROW(rig->engine.run(query, [](const Estimate&) { throw std::range_error("enough"); }),
               std::range_error);
  rig->check(query, 2000);
}

INSTANTIATE_TEST_SUITE_P(Devices, ColumnQueries, testing::Values(0, 1, 2));

TEST(ColumnEngine, NamesWhatIsWrongWithAQuery) {
  Rig rig(0);
  const auto expect_refused = [&](const Query& query, const std::string& words) {
    try {
      rig.engine.run(query);
      ADD_FAILURE() << "ran in spite of: " << words;
    } catch (const std::invalid_argument& error) {
      EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
    }
  };
  const std::vector<int32_t> values{0, 1, 2, 3};
  const Column four = rig.data.column(values, 2);
  const Column wide = rig.data.column(random_values<int64_t>(3), 2);
  const Column negative = rig.data.column(std::vector<int32_t>{-1, 0}, 2);
  expect_refused({}, "no column");
  expect_refused({.where = {{four, 0, 1}}, .project = {wide}}, "differ in length");
  expect_refused({.aggregates = {sum(wide * wide)}}, "may not fit 64 bits");
  expect_refused({.project = {through(four, wide)}}, "its table has 3 rows");
  expect_refused({.project = {through(negative, wide)}}, "rows from -1");
  expect_refused({.project = {through(rig.data.column(values, 1), four)}}, "all of its 2 bits");
  expect_refused({.group_by = std::vector<Source>(5, four)}, "at most 4");
  EXPECT_THROW(rig.data.column(values, 0), std::invalid_argument);
  EXPECT_THROW(rig.data.column(values, 33), std::invalid_argument);
}

TEST(ColumnEngine, EstimatesAreAsTightAsTheCodesAndRefineNothing) {
  SKIP_WITHOUT_DEVICES(1U);
  Rig rig(1);
  std::vector<int32_t> values(1024);
  std::iota(values.begin(), values.end(), 0);
  const Column column = rig.data.column(values, 7);  // eight values to a code
  const auto before = rig.manager.stats().cpu_tasks;
  const Estimate estimate =
      rig.engine.estimate({.where = {{column, 20, 99}},
                           .aggregates = {sum(column), min(column), max(column * column)}});
  EXPECT_EQ(rig.manager.stats().cpu_tasks - before, 3U);  // each reads a chunk's counts

  const auto text = [](Bounds b) { return to_string(b.least) + ' ' + to_string(b.most); };
  const Estimate::Group& group = estimate.groups.at(0);
  EXPECT_EQ(group.row, 16U);
  EXPECT_EQ(text(group.count), "72 88");
  EXPECT_EQ(text(group.values[0]), "4032 5544");
  EXPECT_EQ(text(group.values[1]), "16 31");
  EXPECT_EQ(text(group.values[2]), "7744 10609");
}

TEST(ColumnEngine, ASecondQueryUploadsNothingAndDownloadsOnlyDoubtfulRows) {
  SKIP_WITHOUT_DEVICES(1U);
  constexpr std::size_t rows = 100'000;
  Rig rig(1, {.chunk_rows = 40'000});
  const Column column = rig.data.column(random_values<int32_t>(rows), 7);
  const Query query{.where = {{column, -1'000'000'000, 1'000'000'000}}};
  rig.check(query, rows);
  const ceria::Stats before = rig.manager.stats();
  rig.engine.run(query);
  EXPECT_EQ(rig.manager.stats().bytes_uploaded, before.bytes_uploaded);
  // Two codes in 128 are in doubt, and such a row takes 8 bytes.
  EXPECT_LT(rig.manager.stats().bytes_downloaded - before.bytes_downloaded, rows * 8 / 40);
}

TEST(ColumnEngine, ApproximationsLargerThanTheDeviceStream) {
  SKIP_WITHOUT_DEVICES(1U);
  constexpr std::size_t rows = 100'000;
  Rig rig(1, {}, rows * 2);
  const Column column = rig.data.column(random_values<int64_t>(rows), 32);
  rig.check({.where = {{column, 0, INT64_MAX / 50}}, .aggregates = {sum(column)}}, rows);
  EXPECT_GT(rig.manager.stats().evictions, 0U);
}

TEST(ColumnEngine, EveryKernel) {
  SKIP_WITHOUT_DEVICES(1U);
  const std::string device = ceria::devices()[0].name;
  RecordProperty("device", device);
  // The simulator's time grows with the group, and small ones meet in global memory too.
  Rig rig(1, {.batch_rows = 128, .group_size = device.starts_with("Oclgrind") ? 4U : 256U});
  rig.check_operators(200, 7);
  // A length that leaves no padding after the last code.
  const Column wide = rig.data.column(random_values<uint32_t>(128), 32);
  rig.check({.where = {{wide, 5, far}}, .aggregates = {sum(wide * wide)}}, 128);
}

TEST(ColumnEngine, KernelsHaveNoRaceOrBadAccessUnderOclgrind) {
  if (ceria::test::find_program("oclgrind").empty()) {
    GTEST_SKIP() << "oclgrind is not installed";
  }
  const auto self = std::filesystem::read_symlink("/proc/self/exe");
  const auto result =
      ceria::test::run_program({"oclgrind", "--data-races", "--uniform-writes", self,
                                "--gtest_filter=*.EveryKernel", "--gtest_output=xml:/dev/stdout"});
  EXPECT_TRUE(result.status == 0 && result.err.empty()) << result;
  EXPECT_NE(result.out.find("Oclgrind Simulator"), std::string::npos) << result;
}

}  // namespace
}  // namespace columns::test
