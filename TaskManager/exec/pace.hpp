#pragma once

#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/tuning.hpp"

#include <atomic>
#include <cstdint>

namespace ceria::detail {

/// How busy the threads are that submit from outside the workers. It only guides choices, so it
/// takes no lock, and may miss some of what several threads do at once.
class Pace {
 public:
  void note_submission() {
    constexpr std::int64_t sample = 16;
    add(claimed_, tuning::core_for_submission);
    if (add(submissions_, 1) % sample == 0) {
      const std::int64_t time = now();
      bursting_.store(time - sampled_.load(std::memory_order_relaxed) < sample * tuning::burst_gap,
                      std::memory_order_relaxed);
      sampled_.store(time, std::memory_order_relaxed);
    }
  }

  /// Leaving one core in `cores` to a thread that waits pays if that spares it a wake-up this
  /// often.
  void note_wait(std::size_t cores) {
    add(claimed_, tuning::wake_up * static_cast<std::int64_t>(cores));
    bursting_.store(false, std::memory_order_relaxed);
    sampled_.store(0, std::memory_order_relaxed);
  }

  /// Whether tasks have lately come as fast as a thread can submit them.
  [[nodiscard]] bool bursting() const { return bursting_.load(std::memory_order_relaxed); }

  /// Nanoseconds for which these threads have deserved a core so far.
  [[nodiscard]] std::int64_t claimed() const { return claimed_.load(std::memory_order_relaxed); }

 private:
  static std::int64_t add(std::atomic<std::int64_t>& count, std::int64_t amount) {
    const std::int64_t sum = count.load(std::memory_order_relaxed) + amount;
    count.store(sum, std::memory_order_relaxed);
    return sum;
  }

  std::atomic<std::int64_t> claimed_{0};
  std::atomic<std::int64_t> submissions_{0};
  std::atomic<std::int64_t> sampled_{0};
  std::atomic<bool> bursting_{false};
};

}  // namespace ceria::detail
