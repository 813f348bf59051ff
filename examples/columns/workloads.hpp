#pragma once

#include "examples/columns/query.hpp"
#include "examples/columns/sample_data.hpp"

#include <ceria/ceria.hpp>

#include <map>
#include <string>
#include <utility>
#include <vector>

namespace columns {

/// The parameters of the queries. TPC-H's are those of its validation run.
namespace parameters {
struct Range {
  std::int32_t least;
  std::int32_t most;
};
inline constexpr Range q6_shipdate{date(1994, 1, 1), date(1994, 12, 31)};
inline constexpr Range q6_discount{5, 7};
inline constexpr Range q6_quantity{0, 23};
inline constexpr Range q1_shipdate{0, date(1998, 12, 1) - 90};
inline constexpr Range q14_shipdate{date(1995, 9, 1), date(1995, 9, 30)};
inline constexpr Range box_longitude{-95'000'000, 265'000'000};  // a hundredth of the map
inline constexpr Range box_latitude{400'000'000, 580'000'000};
}  // namespace parameters

/// One line for each group: its keys, its count and its aggregates.
using Lines = std::vector<std::vector<Int>>;

Lines lines_of(const Result& result);

/// A query of the sample data.
struct Workload {
  std::string name;
  std::string heading;  ///< of its lines
  std::vector<std::pair<Field, Role>> fields;
  Query (*query)(const std::map<Field, Column>& columns);

  /// The same answer from the plain columns, by a vectorised scan on all workers.
  Lines (*scan)(ceria::TaskManager& manager, SampleData& data);

  [[nodiscard]] std::vector<Plain> plain(SampleData& data) const;

  /// The query, on the fields decomposed at these widths.
  [[nodiscard]] Query prepare(ceria::TaskManager& manager, SampleData& data,
                              const std::vector<unsigned>& widths) const;
};

/// q6, q1, q14 and box.
const std::vector<Workload>& workloads();

}  // namespace columns
