#pragma once

#include "Gpu/alarms.hpp"
#include "Gpu/device_heap.hpp"
#include "TaskManager/base/scratch.hpp"

namespace ceria::detail {

/// A job whose device memory is pinned, and which is not wholly enqueued yet.
struct Reservation {
  DeviceJob* job = nullptr;
  Blocks blocks;
  std::uint64_t faults = 0;  ///< of its blocks, when it made its plan
  std::size_t queue = 0;
  std::shared_ptr<Watch> watch;  ///< once it is enqueued, if it has checks or is a loop
  /// A loop is enqueued in stretches, until the device says that it is over.
  std::size_t rounds = 0;
  std::uint64_t earlier_stretch = 0;  ///< the number in the queue of the last but one
  bool uploads = false;
  bool in_place = false;  ///< its data is in place, and the directory needs no news of it
};

/// How many rounds of a batch are launched at once.
inline std::size_t rounds_at_once(const DeviceJob& job) {
  if (!job.batch->is_loop()) {
    return job.repeat;
  }
  std::size_t launches = 1;
  for (const Batch::Member& member : job.batch->members) {
    launches += 1 + member.work->range.count() / tuning::loop_items;
  }
  // The round after the last is the one that finds the loop over.
  return std::min(divide_up(tuning::loop_launches, launches),
                  std::bit_ceil(std::min(job.repeat, tuning::loop_launches) + 1));
}

}  // namespace ceria::detail
