#pragma once

#include <atomic>
#include <cstdint>

namespace ceria::detail {

/// A flag that one thread waits for. The waiter may destroy it as soon as it sees it set.
class Signal {
 public:
  void set() {
    if (state_.exchange(raised) == sleeping) {
      wake(&state_);
    }
  }

  /// Lowers the flag. Only the waiter calls this, before it looks for the cause.
  void reset() { state_.exchange(lowered); }

  [[nodiscard]] bool is_set() const { return state_.load(std::memory_order_acquire) == raised; }

  /// Each returns whether the flag is set. A negative time means no limit.
  [[nodiscard]] bool spin(std::int64_t nanoseconds) const;
  bool sleep(std::int64_t nanoseconds = -1);

 private:
  static constexpr std::uint32_t lowered = 0;
  static constexpr std::uint32_t raised = 1;
  static constexpr std::uint32_t sleeping = 2;

  static void wake(void* address);

  std::atomic<std::uint32_t> state_{lowered};
};

}  // namespace ceria::detail
