#pragma once

#include <atomic>
#include <cstdint>

/// The books of a replaced `operator new`, for all threads.
namespace ceria::test::heap {

inline std::atomic<std::size_t> allocations{0};
inline std::atomic<std::size_t> bytes{0};  ///< in use now
inline std::atomic<std::size_t> peak{0};   ///< of those, since a test last set it

/// Makes the `nth` allocation from now fail, and `times` - 1 more after it. 0 ends that. Those of
/// a fake device's queued work do not count. Returns whether the last such request was reached.
bool fail(std::int64_t nth, std::int64_t times = 1);

}  // namespace ceria::test::heap
