#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <thread>

namespace ceria::detail {

inline constexpr std::size_t cache_line = 64;

/// Tells the core that this is a spin loop.
inline void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// A lock for short sections, whose unlock is a plain store. A waiter yields, then naps.
class SpinLock {
 public:
  bool try_lock() {
    return !held_.load(std::memory_order_relaxed) &&
           !held_.exchange(true, std::memory_order_acquire);
  }

  void lock() {
    if (!held_.exchange(true, std::memory_order_acquire)) {
      return;
    }
    for (int tries = 0; !try_lock(); tries += tries < 1000 ? 1 : 0) {
      if (tries < 100) {
        relax();
      } else if (tries < 1000) {
        std::this_thread::yield();
      } else {
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      }
    }
  }

  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace ceria::detail
