#pragma once

#include "TaskManager/base/locks.hpp"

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

/// Starts fetching cache lines that this thread is about to write. The builtin alone would fetch
/// them shared unless the build names a processor, and each write would then wait again.
inline void prefetch_to_write(const void* start, std::size_t lines = 1) {
  for (std::size_t line = 0; line < lines; ++line) {
    const char* address = static_cast<const char*>(start) + line * cache_line;
#if defined(__x86_64__)
    asm volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
  }
}

inline void prefetch_to_read(const void* start, std::size_t lines = 1) {
  for (std::size_t line = 0; line < lines; ++line) {
    __builtin_prefetch(static_cast<const char*>(start) + line * cache_line);
  }
}

/// A lock for short sections, whose unlock is a plain store. A waiter yields, then naps.
class CERIA_LOCK_TYPE SpinLock {
 public:
  bool try_lock() CERIA_ANNOTATE(try_acquire_capability(true)) {
    return !held_.load(std::memory_order_relaxed) &&
           !held_.exchange(true, std::memory_order_acquire);
  }

  void lock() CERIA_ACQUIRES() CERIA_UNCHECKED {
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

  void unlock() CERIA_RELEASES() CERIA_UNCHECKED { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace ceria::detail
