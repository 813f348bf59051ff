#pragma once

#include "TaskManager/facts/facts.hpp"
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

/// Where the work-items with one index, in the sense of `Setting::step`, may touch an array: from
/// `first` up to `end`, moved by `stride` for each index, and within `low` and `high`. All are in
/// bytes.
struct Band {
  std::int64_t stride = 0;
  std::int64_t first = 0;
  std::int64_t end = 0;
  std::int64_t low = 0;
  std::int64_t high = 0;
  /// The indices that touch it at all are among those from this one up to `end_index`.
  std::uint64_t first_index = 0;
  std::uint64_t end_index = 0;
  std::uint32_t access = 0;
  bool reads = false;
  bool writes = false;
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
  std::vector<Use> uses;  ///< one for each of `Facts::arrays`
};

Verdict judge(const Facts& facts, const Setting& setting);

}  // namespace ceria::detail
