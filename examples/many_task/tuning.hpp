#pragma once

#include <cstddef>

namespace many_task {

/// The sizes that decide how fast a sort is. None of them changes its result.
struct Tuning {
  /// Keys that cross to a device, or back, as one task: enough to hide the launches that sort
  /// them, and few enough that the work between the last upload and the first download is short.
  std::size_t chunk_bytes = std::size_t{32} << 20U;

  /// A chunk is left as up to this many runs. More of them move merging from the time of the
  /// uploads to the time of the downloads.
  std::size_t runs_per_chunk = 4;

  /// Chunks that a device may work on at once, each with two spare buffers.
  std::size_t lanes = 3;

  /// Work-items in a group, where the devices allow as many. A power of two, at least 4.
  std::size_t group = 256;

  /// The keys of one work-item, rounded to an odd number. A group's fit 32 KiB of local memory.
  std::size_t grain_bytes = 68;

  /// The least keys in a bucket: fewer are sorted faster than they are dealt out.
  std::size_t bucket_keys = 4096;

  /// Fewer keys than this are sorted on the CPU in less time than a device takes to answer.
  std::size_t device_keys = std::size_t{1} << 15U;
};

constexpr std::size_t divide_up(std::size_t count, std::size_t unit) {
  return (count + unit - 1) / unit;
}

}  // namespace many_task
