#pragma once

#include "TaskManager/data/span.hpp"

#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

namespace ceria::detail {

/// Writes `count` elements that a `reduce` argument's operation leaves unchanged.
void fill_identity(const Argument& argument, std::byte* elements, std::size_t count);

/// Combines one copy of a `reduce` argument into `totals`.
void combine(const Argument& argument, std::byte* totals, const std::byte* parts);

/// What the calls and launches of one task have reduced so far.
class Partials {
 public:
  void reset(std::span<const Argument> arguments);

  /// Adds one copy of the argument at `index`. Any thread may call.
  void merge(std::size_t index, const Argument& argument, const std::byte* copy);

  /// Combines the totals into the buffers themselves.
  void apply(std::span<const Argument> arguments);

 private:
  std::mutex mutex_;  ///< guards the contents of `totals_`
  std::vector<std::vector<std::byte>> totals_;
};

}  // namespace ceria::detail
