#pragma once

#include "TaskManager/facts/band.hpp"
#include "TaskManager/facts/facts.hpp"
#include "TaskManager/facts/races.hpp"
#include "TaskManager/facts/setting.hpp"

#include <optional>
#include <vector>

namespace ceria::detail {

/// An access that some work-item makes, and that is out of bounds.
struct Violation {
  std::uint32_t access = 0;
  std::optional<std::int64_t> offset;  ///< in bytes, if it is known
  std::optional<std::array<std::uint64_t, 3>> work_item;
};

/// What the facts come to in one setting. It errs to one side: bands may be too wide, and an array
/// may be overwritten, or an access wrong, without its saying so.
struct Verdict {
  struct Use {
    std::vector<Band> bands;   ///< cut to the array's size; none if it is not touched
    bool overwritten = false;  ///< every byte is written, and none is read
  };

  Checks checks = Checks::none;
  std::optional<Violation> violation;
  std::vector<Race> races;
  std::vector<Use> uses;   ///< one for each of `Facts::arrays`
  std::int64_t steps = 0;  ///< that it took, of some 20 ns each
};

Verdict judge(const Facts& facts, const Setting& setting);

}  // namespace ceria::detail
