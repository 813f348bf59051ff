#pragma once

#include "TaskManager/facts/facts.hpp"
#include "TaskManager/facts/setting.hpp"

namespace ceria::detail {

/// One work-item surely reads what another writes, if the two accesses are of the same memory.
struct Race {
  std::uint32_t read = 0;
  std::uint32_t write = 0;
  friend bool operator==(Race, Race) = default;
};

/// The races that show at two work-items far apart, each with the same neighbour. Those of single
/// places are left out, as in a pivot row that is written back as it was. For one array that is
/// read and written, only a common total counts.
std::vector<Race> find_races(const Facts& facts, const Setting& setting);

}  // namespace ceria::detail
