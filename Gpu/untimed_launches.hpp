#pragma once

#include "TaskManager/base/tuning.hpp"
#include "TaskManager/base/work_key.hpp"
#include "TaskManager/trace/timeline.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

/// Time stamps between two kernels cost a GPU up to 10 us. So a trace times only some launches of
/// a chain of short ones, and places the others between those.
namespace ceria::detail::trace {

/// The launches of one queue since its last timed operation.
struct UntimedRun {
  std::vector<Slice> slices;   ///< each from when it was enqueued, for as long as it should take
  std::uint64_t last = 0;      ///< the last one's number in the queue
  std::int64_t timed_end = 0;  ///< of the latest timed operation that has ended
};

/// Moves a run's slices between `from` and `until`, when the queue's next operation began. If that
/// one was `ready` before they should have ended, the queue was never idle, and they fill the gap.
inline void place_untimed(std::vector<Slice>& slices, std::int64_t from, std::int64_t until,
                          std::int64_t ready) {
  if (slices.empty()) {
    return;
  }
  std::int64_t end = from;
  for (Slice& slice : slices) {
    const std::int64_t length = slice.end - slice.begin;
    slice.begin = std::max(slice.begin, end);
    slice.end = end = slice.begin + length;
  }
  if (end <= until && ready > end) {
    return;
  }
  const std::int64_t begin = std::min(slices.front().begin, until);
  const double scale = static_cast<double>(until - begin) / static_cast<double>(end - begin);
  for (Slice& slice : slices) {
    for (std::int64_t* time : {&slice.begin, &slice.end}) {
      *time = begin + std::llround(scale * static_cast<double>(*time - begin));
    }
  }
}

/// How long recent kernels took when they were last timed.
class LaunchLengths {
 public:
  /// 0 unless the kernel is known to be short at this size.
  [[nodiscard]] std::int64_t find(std::uint64_t key) const {
    const Entry& entry = entries_[slot_of(key)];
    return entry.key == key && entry.length < tuning::always_traced ? entry.length : 0;
  }
  void enter(std::uint64_t key, std::int64_t length) { entries_[slot_of(key)] = {key, length}; }

 private:
  struct Entry {
    std::uint64_t key = 0;
    std::int64_t length = 0;
  };
  std::array<Entry, work_slots> entries_{};
};

}  // namespace ceria::detail::trace
