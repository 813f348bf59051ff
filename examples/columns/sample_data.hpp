#pragma once

#include "examples/columns/number.hpp"

#include <ceria/ceria.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>

namespace columns {

/// The generated columns: TPC-H's `lineitem` and `part` as far as Q1, Q6 and Q14 read them, and
/// points all over a map. All hold 32-bit integers.
enum class Field {
  shipdate,    ///< days since 1970
  quantity,    ///< 1 to 50
  price,       ///< the extended price, in cents
  discount,    ///< 0 to 10 percent
  tax,         ///< 0 to 8 percent
  returnflag,  ///< 0, 1 and 2 for A, N and R
  linestatus,  ///< 0 and 1 for F and O
  partkey,     ///< a row of `parttype`
  parttype,    ///< one of 150, of which the last 25 are PROMO; this column belongs to `part`
  longitude,   ///< in ten-millionths of a degree
  latitude,
};

inline constexpr std::array<std::string_view, 11> field_names{
    "shipdate",   "quantity", "price",    "discount",  "tax",     "returnflag",
    "linestatus", "partkey",  "parttype", "longitude", "latitude"};

inline constexpr std::int32_t return_flags = 3;
inline constexpr std::int32_t line_statuses = 2;
inline constexpr std::int32_t part_types = 150;

constexpr std::int32_t date(int year, int month, int day) {
  return std::chrono::sys_days(std::chrono::year(year) / month / day).time_since_epoch().count();
}

/// Makes each column on all workers when it is first asked for. The values depend on the number
/// of rows alone.
class SampleData {
 public:
  SampleData(ceria::TaskManager& manager, std::size_t rows) : manager_(manager), rows_(rows) {}

  std::span<const std::int32_t> operator[](Field field);

 private:
  ceria::TaskManager& manager_;
  std::size_t rows_;
  std::map<Field, ceria::View<const std::int32_t>> made_;
};

}  // namespace columns
