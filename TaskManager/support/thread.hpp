#pragma once

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace ceria::detail {

/// While this lives, the calling thread has short time slices. Since Linux 6.12 it then gets a core
/// at once when it wakes, even from a busy worker. Its priority and its share of the time stay as
/// they are.
class ShortSlices {
 public:
  ShortSlices() {
    changed_ = syscall(SYS_sched_getattr, 0, &before_, sizeof(before_), 0) == 0 &&
               before_.policy == SCHED_OTHER && before_.runtime > slice;
    if (changed_) {
      Attributes wanted = before_;
      wanted.runtime = slice;
      syscall(SYS_sched_setattr, 0, &wanted, 0);
    }
  }
  ShortSlices(const ShortSlices&) = delete;
  ShortSlices& operator=(const ShortSlices&) = delete;
  ~ShortSlices() {
    if (changed_) {
      syscall(SYS_sched_setattr, 0, &before_, 0);
    }
  }

 private:
  static constexpr std::uint64_t slice = 200'000;

  /// The kernel's `sched_attr`. Older kernels give no `runtime` for an ordinary thread.
  struct Attributes {
    std::uint32_t size;
    std::uint32_t policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime;
    std::uint64_t deadline;
    std::uint64_t period;
  };

  Attributes before_{};
  bool changed_ = false;
};

/// Names a thread that keeps a device fed, and gives it exact timers and short slices.
[[nodiscard]] inline ShortSlices become_feeding_thread(const char* name) {
  pthread_setname_np(pthread_self(), name);
  prctl(PR_SET_TIMERSLACK, 1000);
  return {};
}

}  // namespace ceria::detail
