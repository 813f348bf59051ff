#pragma once

#include "TaskManager/base/persist.hpp"
#include "TaskManager/coherence/replica.hpp"

#include <atomic>
#include <vector>

namespace ceria::detail {

/// Replicas that have lost their last valid byte, until their device takes the memory back.
/// The directory's lock guards all but `any`.
class StaleReplicas {
 public:
  [[nodiscard]] bool any() const { return any_.load(std::memory_order_acquire); }

  void add_if_stale(Replica& replica) {
    if (replica.valid_bytes == 0 && !replica.foreign && !replica.listed_stale) {
      persist([&] { replicas_.push_back(&replica); });
      replica.listed_stale = true;
      any_.store(true, std::memory_order_release);
    }
  }

  /// Takes those off the list that `goes(Replica&)` accepts.
  template <class Predicate>
  void remove_if(Predicate goes) {
    std::erase_if(replicas_, [&](Replica* replica) {
      replica->listed_stale = !goes(*replica);
      return !replica->listed_stale;
    });
    any_.store(!replicas_.empty(), std::memory_order_release);
  }

  /// The replicas of a lost device stay marked as listed, and so never come back.
  void forget(const MemorySpace& device) {
    std::erase_if(replicas_, [&](const Replica* replica) { return replica->device == &device; });
    any_.store(!replicas_.empty(), std::memory_order_release);
  }

 private:
  std::atomic<bool> any_{false};
  std::vector<Replica*> replicas_;
};

}  // namespace ceria::detail
