#pragma once

#include "TaskManager/base/locks.hpp"
#include "TaskManager/device/work.hpp"

#include <cstddef>
#include <vector>

namespace ceria::detail {

/// What the calls and launches of one task have reduced so far. Every copy, wherever it was made,
/// reaches the buffers through this, unless a device combines it in place. Any thread may call.
class Partials {
 public:
  void reset(const Work& work);
  /// Adds one copy of the task's first reduction, or second, and so on. `maker` is the kernel's
  /// variant, if the task has a kernel.
  void merge(std::size_t reduction, const std::byte* copy, const Variant* maker);
  /// Adds all of another's, which no other thread knows.
  void merge(Partials& other);
  /// Combines the totals into the buffers themselves.
  void apply();

 private:
  struct Total {
    const Argument* argument;
    std::vector<std::byte> bytes;  ///< a copy, or the words of exact sums
  };

  const Work* work_ = nullptr;
  Guarded<std::vector<Total>> totals_;
};

}  // namespace ceria::detail
