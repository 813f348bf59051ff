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

/// The races that three work-items all have with their neighbours on one side. Two are far apart,
/// so that a pivot row which is written back as it was does not count, and two are adjacent, so
/// that a colouring does not. Within one array, only a common total counts.
std::vector<Race> find_races(const Facts& facts, const Setting& setting);

}  // namespace ceria::detail
