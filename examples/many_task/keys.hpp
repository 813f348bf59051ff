#pragma once

// Keys to sort, and a check of the result that needs no second copy of them.

#include "examples/many_task/key_order.hpp"

#include <ceria/ceria.hpp>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace many_task {

enum class Distribution {
  random,    ///< every bit pattern alike
  sorted,    ///< evenly spread, ascending
  reversed,  ///< evenly spread, descending
  equal,     ///< one value
  few,       ///< 16 values
  skewed,    ///< each power of two holds as many as the one below
};

inline constexpr std::array<std::string_view, 6> distribution_names{"random", "sorted", "reversed",
                                                                    "equal",  "few",    "skewed"};

/// Submits a CPU task that fills `keys`. The same arguments give the same keys.
template <class Word>
void generate(ceria::TaskManager& manager, const ceria::Buffer<Word>& keys, Kind kind,
              Distribution distribution);

struct Survey {
  std::uint64_t checksum = 0;  ///< the same for the same keys in any order
  std::uint64_t descents = 0;  ///< keys that are less than the one before

  /// Whether these are the keys of `input`, sorted.
  [[nodiscard]] bool sorts(const Survey& input) const {
    return descents == 0 && checksum == input.checksum;
  }
};

/// Reads all keys on the CPU workers, and waits for the answer.
template <class Word>
Survey survey(ceria::TaskManager& manager, const ceria::Buffer<const Word>& keys, Kind kind);

}  // namespace many_task
