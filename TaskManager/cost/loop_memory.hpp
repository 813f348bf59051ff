#pragma once

#include "TaskManager/base/work_key.hpp"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace ceria::detail {

/// Which loops of few indices have been seen to spend little on each. Such a loop can start on one
/// worker; any other must call in the rest at once, since its first index may take long.
/// Entries push each other out, which costs only time.
class LoopMemory {
 public:
  static std::uint64_t key_of(const void* function, std::size_t indices) {
    return work_key(function, indices) & ~fickle;
  }

  [[nodiscard]] bool has_short_units(std::uint64_t key) const {
    return entries_[slot_of(key)].load(std::memory_order_relaxed) == key;
  }

  void trust(std::uint64_t key) {
    if (entries_[slot_of(key)].load(std::memory_order_relaxed) != (key | fickle)) {
      entries_[slot_of(key)].store(key, std::memory_order_relaxed);
    }
  }

  /// A loop that was short and then long is not trusted again.
  void distrust(std::uint64_t key) {
    entries_[slot_of(key)].store(key | fickle, std::memory_order_relaxed);
  }

 private:
  static constexpr std::uint64_t fickle = 1;

  std::array<std::atomic<std::uint64_t>, work_slots> entries_{};
};

}  // namespace ceria::detail
