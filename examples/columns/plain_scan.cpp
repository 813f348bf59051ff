#include "examples/columns/plain_scan.hpp"

#include <algorithm>
#include <array>
#include <mutex>

// Highway compiles this file once for each instruction set, and picks one when the program runs.
#define HWY_DISABLED_TARGETS HWY_SSSE3
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "examples/columns/plain_scan.cpp"
#include <hwy/foreach_target.h>  // before highway.h

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace columns::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)

namespace hn = hwy::HWY_NAMESPACE;
using Narrow = hn::ScalableTag<std::int32_t>;
using Wide = hn::ScalableTag<std::uint64_t>;

/// Each function scans `count` rows of the columns `at`, a whole number of vectors, and
/// adds to each group's count and sums in `totals`.
using Pointers = const std::int32_t* const*;

HWY_INLINE auto load(const std::int32_t* values) { return hn::LoadU(Narrow(), values); }

HWY_INLINE auto within(hn::Vec<Narrow> values, parameters::Range range) {
  return hn::And(hn::Gt(values, hn::Set(Narrow(), range.least - 1)),
                 hn::Lt(values, hn::Set(Narrow(), range.most + 1)));
}

/// The even and the odd lanes, widened. They are not negative. A scalar has no odd lane.
#if HWY_TARGET == HWY_SCALAR
HWY_INLINE auto even(hn::Vec<Narrow> values) { return hn::Set(Wide(), hn::GetLane(values)); }
HWY_INLINE auto odd(hn::Vec<Narrow> /*values*/) { return hn::Zero(Wide()); }
HWY_INLINE auto product(hn::Vec<Wide> a, hn::Vec<Wide> b) { return hn::Mul(a, b); }
#else
HWY_INLINE auto even(hn::Vec<Narrow> values) {
  return hn::And(hn::BitCast(Wide(), values), hn::Set(Wide(), 0xffff'ffffU));
}
HWY_INLINE auto odd(hn::Vec<Narrow> values) {
  return hn::ShiftRight<32>(hn::BitCast(Wide(), values));
}
HWY_INLINE auto product(hn::Vec<Wide> a, hn::Vec<Wide> b) {
  const hn::RebindToUnsigned<Narrow> words;
  return hn::MulEven(hn::BitCast(words, a), hn::BitCast(words, b));
}
#endif

HWY_INLINE hn::Vec<Wide> widen_add(hn::Vec<Wide> sums, hn::Vec<Narrow> values) {
  return hn::Add(sums, hn::Add(even(values), odd(values)));
}

HWY_INLINE hn::Vec<Wide> multiply_add(hn::Vec<Wide> sums, hn::Vec<Narrow> a, hn::Vec<Narrow> b) {
  return hn::Add(sums, hn::Add(product(even(a), even(b)), product(odd(a), odd(b))));
}

HWY_INLINE std::uint64_t total(hn::Vec<Wide> sums) {
  return hn::GetLane(hn::SumOfLanes(Wide(), sums));
}

void q6_rows(Pointers at, std::size_t count, Int* totals) {
  std::size_t matches = 0;
  auto revenue = hn::Zero(Wide());
  for (std::size_t i = 0; i < count; i += hn::Lanes(Narrow())) {
    const auto discount = load(at[1] + i);
    const auto match = hn::And(hn::And(within(load(at[0] + i), parameters::q6_shipdate),
                                       within(discount, parameters::q6_discount)),
                               within(load(at[2] + i), parameters::q6_quantity));
    matches += hn::CountTrue(Narrow(), match);
    revenue = widen_add(revenue, hn::IfThenElseZero(match, hn::Mul(load(at[3] + i), discount)));
  }
  totals[0] += matches;
  totals[1] += total(revenue);
}

void box_rows(Pointers at, std::size_t count, Int* totals) {
  std::size_t matches = 0;
  for (std::size_t i = 0; i < count; i += hn::Lanes(Narrow())) {
    matches += hn::CountTrue(Narrow(), hn::And(within(load(at[0] + i), parameters::box_longitude),
                                               within(load(at[1] + i), parameters::box_latitude)));
  }
  totals[0] += matches;
}

/// One masked pass for each group, all but the first from the cache.
void q1_rows(Pointers at, std::size_t count, Int* totals) {
  const auto hundred = hn::Set(Narrow(), 100);
  for (std::int32_t group = 0; group < return_flags * line_statuses; ++group, totals += 6) {
    std::size_t matches = 0;
    auto quantities = hn::Zero(Narrow());
    auto discounts = hn::Zero(Narrow());
    auto prices = hn::Zero(Wide());
    auto discounted = hn::Zero(Wide());
    auto charges = hn::Zero(Wide());
    for (std::size_t i = 0; i < count; i += hn::Lanes(Narrow())) {
      const auto match =
          hn::And(hn::And(hn::Eq(load(at[1] + i), hn::Set(Narrow(), group / line_statuses)),
                          hn::Eq(load(at[2] + i), hn::Set(Narrow(), group % line_statuses))),
                  within(load(at[0] + i), parameters::q1_shipdate));
      const auto price = hn::IfThenElseZero(match, load(at[4] + i));
      const auto discount = hn::IfThenElseZero(match, load(at[5] + i));
      const auto net = hn::Mul(price, hn::Sub(hundred, discount));
      matches += hn::CountTrue(Narrow(), match);
      quantities = hn::Add(quantities, hn::IfThenElseZero(match, load(at[3] + i)));
      discounts = hn::Add(discounts, discount);
      prices = widen_add(prices, price);
      discounted = widen_add(discounted, net);
      charges = multiply_add(charges, net, hn::Add(hundred, load(at[6] + i)));
    }
    totals[0] += matches;
    totals[1] += hn::GetLane(hn::SumOfLanes(Narrow(), quantities));
    totals[2] += total(prices);
    totals[3] += total(discounted);
    totals[4] += total(charges);
    totals[5] += hn::GetLane(hn::SumOfLanes(Narrow(), discounts));
  }
}

/// Few rows match, so they are listed first, and their scattered reads overlap.
void q14_rows(Pointers at, std::size_t count, std::int32_t* matches, const std::int32_t* types,
              Int* totals) {
  std::size_t found = 0;
  for (std::size_t i = 0; i < count; i += hn::Lanes(Narrow())) {
    found += hn::CompressStore(hn::Iota(Narrow(), static_cast<std::int32_t>(i)),
                               within(load(at[0] + i), parameters::q14_shipdate), Narrow(),
                               matches + found);
  }
  for (const std::int32_t row : std::span(matches, found)) {
    hwy::Prefetch(&at[2][row]);
    hwy::Prefetch(&at[3][row]);
    hwy::Prefetch(&types[at[1][row]]);
  }
  for (const std::int32_t row : std::span(matches, found)) {
    Int* group = totals + 2 * types[at[1][row]];
    group[0] += 1;
    group[1] += at[2][row] * (100 - at[3][row]);
  }
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace columns::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace columns {
namespace {

// NOLINTBEGIN(readability-identifier-naming): Highway names its tables
HWY_EXPORT(q6_rows);
HWY_EXPORT(q1_rows);
HWY_EXPORT(q14_rows);
HWY_EXPORT(box_rows);
HWY_EXPORT(target_name);
// NOLINTEND(readability-identifier-naming)

/// Rows scanned by one call: a multiple of every vector's length.
constexpr std::size_t stretch = 4096;

/// Scans the fields by stretches, and gives a line of `width` totals for each of `groups`.
template <class Function>
Lines scan(ceria::TaskManager& manager, SampleData& data, const std::vector<Field>& fields,
           std::size_t groups, std::size_t width, Function scan_rows) {
  std::vector<const std::int32_t*> starts(fields.size());
  std::ranges::transform(fields, starts.begin(), [&](Field field) { return data[field].data(); });
  const std::size_t rows = data[fields[0]].size();
  Lines lines(groups, std::vector<Int>(width));
  std::mutex mutex;
  const auto scan_block = [&](ceria::Block block) {
    std::vector<Int> totals(groups * width);
    std::vector<const std::int32_t*> at(fields.size());
    std::vector<std::vector<std::int32_t>> padded;
    for (std::size_t row = block.begin[0] * stretch; row < block.end[0] * stretch; row += stretch) {
      for (std::size_t i = 0; i < at.size(); ++i) {
        at[i] = starts[i] + row;
        if (rows - row < stretch) {
          // Every query's first field is filtered, and no filter lets the least integer pass.
          padded.emplace_back(stretch, i == 0 ? INT32_MIN : 0);
          at[i] = std::copy_n(at[i], rows - row, padded.back().data()) - (rows - row);
        }
      }
      scan_rows(at.data(), stretch, totals.data());
    }
    const std::lock_guard lock(mutex);
    for (std::size_t i = 0; i < totals.size(); ++i) {
      lines[i / width][i % width] += totals[i];
    }
  };
  manager.create_task(scan_block).name("plain scan").iterate(divide_up(rows, stretch)).wait();
  return lines;
}

/// Puts each group's keys before its totals, and leaves out the empty ones.
template <class Function>
Lines with_keys(const Lines& totals, Function keys_of) {
  Lines lines;
  for (std::size_t group = 0; group < totals.size(); ++group) {
    if (totals[group][0] > 0) {
      std::vector<Int>& line = lines.emplace_back(keys_of(group));
      line.insert(line.end(), totals[group].begin(), totals[group].end());
    }
  }
  return lines;
}

std::vector<Int> no_keys(Int /*group*/) { return {}; }

}  // namespace

Lines scan_q6(ceria::TaskManager& manager, SampleData& data) {
  const std::vector fields{Field::shipdate, Field::discount, Field::quantity, Field::price};
  return with_keys(scan(manager, data, fields, 1, 2, HWY_DYNAMIC_DISPATCH(q6_rows)), no_keys);
}

Lines scan_box(ceria::TaskManager& manager, SampleData& data) {
  const std::vector fields{Field::longitude, Field::latitude};
  return with_keys(scan(manager, data, fields, 1, 1, HWY_DYNAMIC_DISPATCH(box_rows)), no_keys);
}

Lines scan_q1(ceria::TaskManager& manager, SampleData& data) {
  const std::vector fields{Field::shipdate, Field::returnflag, Field::linestatus, Field::quantity,
                           Field::price,    Field::discount,   Field::tax};
  const auto keys_of = [](Int group) {
    return std::vector<Int>{group / line_statuses, group % line_statuses};
  };
  return with_keys(
      scan(manager, data, fields, return_flags * line_statuses, 6, HWY_DYNAMIC_DISPATCH(q1_rows)),
      keys_of);
}

Lines scan_q14(ceria::TaskManager& manager, SampleData& data) {
  const std::vector fields{Field::shipdate, Field::partkey, Field::price, Field::discount};
  const auto scan_rows = [types = data[Field::parttype].data()](auto at, auto count, Int* totals) {
    std::array<std::int32_t, stretch> matches;
    HWY_DYNAMIC_DISPATCH(q14_rows)(at, count, matches.data(), types, totals);
  };
  return with_keys(scan(manager, data, fields, part_types, 2, scan_rows),
                   [](Int group) { return std::vector<Int>{group}; });
}

const char* scan_instructions() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace columns
#endif
