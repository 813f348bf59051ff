#pragma once

#include <cstddef>

namespace columns {

/// The sizes of the pieces that a query is cut into. They shrink to suit a small device.
struct Tuning {
  /// Rows selected from at a time. A GPU scans fewer in less time than the launches take.
  std::size_t chunk_rows = std::size_t{1} << 26U;
  /// Candidates that are gathered, folded and refined at a time.
  std::size_t batch_rows = std::size_t{1} << 21U;
  /// Chunks, and batches, in flight on each device: enough that scan, download and refinement
  /// all have one.
  std::size_t lanes = 4;
  /// Work-items in a group, of every kernel.
  std::size_t group_size = 256;
  bool uses_devices = true;  ///< or else the workers do it all
};

}  // namespace columns
