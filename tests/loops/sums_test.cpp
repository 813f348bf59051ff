// Floating-point sums have the same bits wherever and however they run.
#include "TaskManager/facts/fault.hpp"
#include "TaskManager/kernel/reduction.hpp"
#include "tests/loops/loops.hpp"

#include <ceria/detail/exact_sum.h>

#include <bit>
#include <cmath>
#include <random>
#include <set>

namespace ceria::test {
namespace {

template <class T>
T exact_sum(const std::vector<T>& terms) {
  const detail::Argument argument{
      .role = detail::Role::reduce, .type = &detail::type_of<T>, .count = 1};
  std::vector<std::byte> words(detail::exact_bytes(argument));
  for (const T& term : terms) {
    detail::add_exactly(argument, words.data(), reinterpret_cast<const std::byte*>(&term));
  }
  T total = 0;
  detail::round_into(argument, reinterpret_cast<std::byte*>(&total), words.data());
  return total;
}

/// The machine's sum of two numbers is the exact one, rounded once.
template <class T, class Bits>
void expect_pairs_as_the_machine_adds_them() {
  std::mt19937_64 random(1);
  for (int turn = 0; turn < 20'000; ++turn) {
    const auto bits = static_cast<Bits>(random() >> (turn % 7 == 0 ? 8 + random() % 8 : 0));
    const T one = std::bit_cast<T>(bits);
    const T other = std::bit_cast<T>(
        static_cast<Bits>((bits ^ random() >> random() % 64) ^ Bits(turn) << (8 * sizeof(T) - 1)));
    const T huge = std::numeric_limits<T>::max();
    const T found = exact_sum<T>({huge, one, huge, other, -huge, -huge});
    ASSERT_TRUE(found == one + other || (std::isnan(found) && std::isnan(one + other)))
        << std::hexfloat << one << " + " << other << " gave " << found;
  }
}

TEST(ExactSum, RoundsOnceToTheNearest) {
  expect_pairs_as_the_machine_adds_them<double, std::uint64_t>();
  expect_pairs_as_the_machine_adds_them<float, std::uint32_t>();
  EXPECT_EQ(exact_sum<double>({1, 0x1p-53}), 1);
  EXPECT_EQ(exact_sum<double>({1, 0x1p-53, 0x1p-1074}), 1 + 0x1p-52);
  EXPECT_EQ(exact_sum<float>({-1, -0x1p-24F, -0x1p-140F}), -1 - 0x1p-23F);
  EXPECT_EQ(exact_sum<double>({1e308, 1e308}), INFINITY);
  EXPECT_EQ(exact_sum<double>({-INFINITY, 1e308, 1e308}), -INFINITY);
  EXPECT_TRUE(std::isnan(exact_sum<float>({-INFINITY, INFINITY})));
  EXPECT_FALSE(std::signbit(exact_sum<double>({-1, 1})));
}

constexpr std::size_t width = 701;
constexpr std::size_t height = 523;

/// Of many sizes and both signs, so that any other order of adding them shows.
template <class T>
std::vector<T> rough() {
  std::mt19937 random(2);
  std::vector<T> values(width * height);
  for (T& value : values) {
    value = std::ldexp(static_cast<T>(static_cast<int>(random())),
                       static_cast<int>(random() % 24) - 40) /
            3;
  }
  return values;
}

struct Case {
  const char* name;
  const char* text;
  Range range;
  std::optional<Range> group{};
};

const std::vector<Case> cases{
    {"plain", "size_t i = get_global_id(0); CERIA_SUM(T, s, x[i] * x[i] - x[i]);", width* height},
    {"early_return",
     "size_t i = get_global_id(0); if (i % 3 == 0 || x[i] > 1000) return; CERIA_SUM(T, s + 1, "
     "x[i]);",
     width* height},
    {"grid",
     "size_t i = get_global_id(1) * 701 + get_global_id(0); T v = x[i];"
     "CERIA_SUM(T, s, sqrt(fabs(v)) / (v * v + 3)); CERIA_SUM(T, s + 63, fma(v, v, v) * v + v / "
     "7);",
     {width, height}},
    {"box",
     "size_t i = (get_global_id(2) * 50 + get_global_id(1)) * 11 + get_global_id(0); CERIA_SUM(T, "
     "s, x[i]);",
     {11, 50, 601}},
    {"odd_groups", "CERIA_SUM(T, s, x[get_global_id(0)]);", width* height, Range{width}},
    {"own_barrier",
     "local T t[100]; t[get_local_id(0)] = x[get_global_id(0)]; barrier(CLK_LOCAL_MEM_FENCE);"
     "CERIA_SUM(T, s + get_group_id(0) % 5, t[99 - get_local_id(0)]);",
     366'600, Range{100}},
    {"scattered", "size_t i = get_global_id(0); CERIA_SUM(T, s + i % 64, x[i]);", 50'000},
    {"cuda",
     "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < 366623) { CERIA_SUM(T, s, x[i] * "
     "x[i]); }",
     width* height},
};

/// The results of all cases.
template <class T>
std::vector<std::vector<T>> sums_on(const Config& config, Target target, bool recorded = false) {
  TaskManager manager{config};
  const std::vector<T> values = rough<T>();
  std::vector<std::vector<T>> results;
  for (const Case& each : cases) {
    const std::string head = each.name == std::string("cuda")
                                 ? "__global__ void k(const T* x, T* s) {"
                                 : "kernel void k(global const T* x, global T* s) {";
    const Kernel kernel =
        manager.register_source("#include <ceria/reduce.h>\n" + head + each.text + "}", "k",
                                {.defines = {{"T", sizeof(T) == 4 ? "float" : "double"}}});
    const auto sums = manager.allocate<T>(64);
    auto task = manager.create_task(kernel).on(target);
    if (each.group) {
      task.group_size(*each.group);
    }
    const auto twice = [&] {
      for (int turn = 0; turn < 2; ++turn) {
        task.iterate(each.range, manager.wrap(values), reduce(sums, sum));
      }
    };
    if (recorded) {
      manager.record(twice).replay();
    } else {
      twice();
    }
    const auto view = sums.read();
    results.emplace_back(view.begin(), view.end());
  }
  return results;
}

template <class T>
class FileSums : public testing::Test {
 protected:
  void expect_same(const std::vector<std::vector<T>>& found, const char* how) {
    for (std::size_t index = 0; index < cases.size(); ++index) {
      EXPECT_EQ(found[index], alone[index]) << cases[index].name << ' ' << how;
    }
  }

  const std::vector<std::vector<T>> alone =
      sums_on<T>({.cpu_workers = 1, .devices = "none"}, Target::cpu);
};
using Floats = testing::Types<float, double>;
TYPED_TEST_SUITE(FileSums, Floats);

TYPED_TEST(FileSums, AreRightAndTheSameOnAnyNumberOfWorkers) {
  long double plain = 0;
  long double kept = 0;
  for (std::size_t index = 0; const TypeParam value : rough<TypeParam>()) {
    plain += static_cast<long double>(value) * value - value;
    kept += index++ % 3 == 0 || value > 1000 ? 0 : value;
  }
  const double slack = 8 * std::numeric_limits<TypeParam>::epsilon();
  EXPECT_NEAR(this->alone[0][0] / (2 * plain), 1, slack);
  EXPECT_NEAR(this->alone[1][1] / (2 * kept), 1, slack);
  for (const std::size_t workers : {2, 3, 7}) {
    this->expect_same(
        sums_on<TypeParam>({.cpu_workers = workers, .devices = "none"}, Target::cpu, workers == 3),
        "");
  }
}

TEST(FileSum, IntoALaterElementCanBeCut) {
  if (std::ranges::count(devices(), Api::opencl, &DeviceInfo::api) == 0) {
    GTEST_SKIP() << "no such device";
  }
  TaskManager manager{{.devices = "opencl:0", .device_memory = 512 << 10}};
  const Kernel kernel = manager.register_source(R"(
    #include <ceria/reduce.h>
    kernel void k(global const float* x, global float* s) {
      CERIA_SUM(float, s + 1, x[get_global_id(0)]);
    })",
                                                "k");
  const std::vector<float> ones(1 << 20, 1);
  const auto sums = manager.allocate<float>(2);
  manager.create_task(kernel)
      .on(Target::device)
      .iterate(ones.size(), manager.wrap(ones), reduce(sums, sum));
  EXPECT_EQ(sums.read()[1], 1 << 20);
}

TYPED_TEST(FileSums, AreTheWorkersOnCuda) {
  if (std::ranges::count(devices(), Api::cuda, &DeviceInfo::api) == 0) {
    GTEST_SKIP() << "no such device";
  }
  this->expect_same(sums_on<TypeParam>({.devices = "cuda:0"}, Target::device), "whole");
  this->expect_same(sums_on<TypeParam>({.devices = "cuda:0"}, Target::device, true), "replayed");
  const Config small{.devices = "cuda:0", .device_memory = 512 << 10};
  this->expect_same(sums_on<TypeParam>(small, Target::device), "cut");
  this->expect_same(sums_on<TypeParam>(small, Target::any), "shared");
}

TEST(CallableSums, AreTheSameOnAnyNumberOfWorkersAndWithSplit) {
  const std::vector<float> values = rough<float>();
  const auto add_rows = [](Block block, std::span<const float> x, std::span<float> total) {
    for (std::size_t row = block.begin[1]; row < block.end[1]; ++row) {
      for (std::size_t column = block.begin[0]; column < block.end[0]; ++column) {
        total[0] += x[row * width + column];
      }
    }
  };
  const auto add_piece = [](std::span<const float> x, std::span<float> total,
                            std::size_t /*size*/) {
    total[0] = std::accumulate(x.begin(), x.end(), 0.F);
  };
  std::set<float> of_grid;
  std::set<float> of_pieces;
  for (const std::size_t workers : {1, 2, 3, 7, 2, 3}) {
    TaskManager manager{{.cpu_workers = workers, .devices = "none"}};
    const auto x = manager.wrap(values);
    const auto totals = manager.allocate<float>(3);
    const auto total = [&](std::size_t index) { return reduce(totals.slice(index, 1), sum); };
    manager.iterate(add_rows, {width, height}, in(x), total(0));
    manager.iterate(add_rows, {width, height}, split(in(x)), total(1));
    manager.iterate(manager.register_task("add", add_piece), x.size(), split(in(x)), total(2),
                    piece_size);
    const auto view = totals.read();
    of_grid.insert({view[0], view[1]});
    of_pieces.insert(view[2]);
  }
  const double exact = exact_sum(values);
  ASSERT_EQ(of_grid.size(), 1U);
  ASSERT_EQ(of_pieces.size(), 1U);
  EXPECT_NEAR(*of_grid.begin() / exact, 1, 1e-4);
  EXPECT_NEAR(*of_pieces.begin() / exact, 1, 1e-4);
}

TEST(CallableSums, AnExtremeOfZerosHasOneSign) {
  TaskManager manager{{.devices = "none"}};
  for (const double first : {0.0, -0.0}) {
    const auto least = manager.allocate<double>(1);
    manager.fill(least, first);
    manager.spawn([&](std::span<double> copy) { copy[0] = -first; }, reduce(least, minimum));
    EXPECT_TRUE(std::signbit(least.read()[0]));
  }
}

/// The kernel that rounds on a device looks only at the highest words.
class Rounding : public OnEach {
 protected:
  template <class T>
  void expect_as_on_the_host() {
    constexpr std::size_t count = 30'000;
    constexpr int digits = std::numeric_limits<T>::digits;
    constexpr int highest = std::numeric_limits<T>::max_exponent;
    const detail::Argument argument{
        .role = detail::Role::reduce, .type = &detail::type_of<T>, .count = 1};
    std::mt19937_64 random(3);
    const auto term = [&](int exponent, bool is_power) {
      const T mantissa = is_power ? 1 : 1 + std::generate_canonical<T, digits>(random);
      return std::ldexp(random() % 2 == 0 ? mantissa : -mantissa, exponent);
    };
    std::vector<long> words(count * exact_words);
    std::vector<T> totals(count);
    std::vector<T> expected(count);
    for (std::size_t index = 0; index < count; ++index) {
      const std::span own = std::span(words).subspan(index * exact_words, exact_words);
      const int top = highest - static_cast<int>(random() % (2 * highest + digits));
      const T cancelled = term(top + static_cast<int>(random() % 200), false);
      // A tie, and terms far below it that may break it.
      std::vector<T> terms{term(top, false), term(top - digits, true)};
      for (std::uint64_t more = random() % 4; more != 0; --more) {
        terms.push_back(term(top - static_cast<int>(random() % 400), random() % 2 == 0));
      }
      terms.insert(terms.end(), {cancelled / 4, cancelled / 4, -cancelled / 2});
      for (const T& each : terms) {
        detail::add_exactly(argument, reinterpret_cast<std::byte*>(own.data()),
                            reinterpret_cast<const std::byte*>(&each));
      }
      for (long& word : own) {
        word *= index % 4 == 0 ? 1L << 31 : 1;  // as from so many terms
      }
      totals[index] = expected[index] = index % 5 == 0 ? -terms[0] : 0;
      std::vector<long> copy(own.begin(), own.end());
      detail::round_into(argument, reinterpret_cast<std::byte*>(&expected[index]),
                         reinterpret_cast<std::byte*>(copy.data()));
    }
    task("round_sums", "rounding.cl")
        .iterate(words.size(), inout(manager().wrap(totals).template as<std::uint8_t>()),
                 inout(manager().wrap(words)), 0U, sizeof(T) == 4 ? 1U : 0U,
                 in(manager().allocate<detail::FaultFlags>(1)));
    manager().wait();
    for (std::size_t index = 0; index < count; ++index) {
      using Bytes = std::array<std::byte, sizeof(T)>;
      ASSERT_EQ(std::bit_cast<Bytes>(totals[index]), std::bit_cast<Bytes>(expected[index]))
          << index << ": " << std::hexfloat << totals[index] << " for " << expected[index];
    }
    EXPECT_EQ(words, std::vector<long>(words.size()));
  }
};

TEST_P(Rounding, GivesTheHostsBitsAndClearsTheWords) {
  expect_as_on_the_host<float>();
  expect_as_on_the_host<double>();
}
INSTANTIATE_TEST_SUITE_P(, Rounding, testing::Values("none", "cuda"), own_name);

using Extremes = OnEach;

TEST_P(Extremes, PassOverNaNsAndKnowEachType) {
  const Kernel kernel = manager().register_source(R"(#include <ceria/reduce.h>
      kernel void k(global float* low, global double* high, global uint* most, global long* least) {
        const int i = get_global_id(0);
        CERIA_MINIMUM(float, low, i % 5 == 0 ? NAN : 300.5f - i);
        CERIA_MAXIMUM(double, high, i % 5 == 0 ? NAN : -1.5 - i);
        CERIA_MAXIMUM(uint, most, 4000000000u + i);
        CERIA_MINIMUM(long, least, -5000000000L * i);
      })",
                                                  "k");
  const auto low = holding(1e9F);
  const auto high = holding(-1e9);
  const auto most = holding(0U);
  const auto least = holding(0L);
  manager()
      .create_task(kernel)
      .on(on_device() ? Target::device : Target::cpu)
      .iterate(1001, reduce(low, minimum), inout(high), reduce(most, maximum),
               reduce(least, minimum));
  EXPECT_EQ(low.read()[0], -698.5F);
  EXPECT_EQ(high.read()[0], -2.5);
  EXPECT_EQ(most.read()[0], 4'000'001'000U);
  EXPECT_EQ(least.read()[0], -5'000'000'000'000L);
}

INSTANTIATE_TEST_SUITE_P(, Extremes, each_processor, own_name);

}  // namespace
}  // namespace ceria::test
