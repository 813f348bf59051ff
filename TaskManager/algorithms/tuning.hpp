#pragma once

#include <cstddef>

/// How the algorithms cut their work. Every processor cuts it alike, since any may run any step.
namespace ceria::algorithms::tuning {

/// Work-items of a group: as many as a byte has values, and no more than GPUs allow.
inline constexpr std::size_t group = 256;
/// Work-items whose values are added up first. The square root of a group takes the fewest steps.
inline constexpr std::size_t band = 16;

/// The elements that one work-item scans. An odd number spreads them over the banks of local
/// memory, and a tile must fit the 32 KiB that OpenCL promises. A change alters floating-point
/// results.
constexpr std::size_t scan_run(std::size_t element_bytes) { return element_bytes == 8 ? 13 : 27; }

/// The keys that one work-item sorts, by the size of what goes through local memory. The longer a
/// tile, the more keys of one digit are written together; it too must fit 32 KiB.
constexpr std::size_t sort_run(std::size_t staged_bytes) { return staged_bytes == 8 ? 12 : 24; }

}  // namespace ceria::algorithms::tuning
