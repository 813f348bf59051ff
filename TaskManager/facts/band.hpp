#pragma once

#include <cstdint>

namespace ceria::detail {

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

}  // namespace ceria::detail
