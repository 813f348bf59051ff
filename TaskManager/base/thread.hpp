#pragma once

#include <ceria/detail/thread.hpp>

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cfenv>
#include <csignal>
#include <cstdint>

namespace ceria::detail {

/// While this lives, the calling thread has the cores, the blocked signals and the floating-point
/// environment of a `Thread`. Any thread that it starts inherits them, a driver's too.
class ThreadDefaults {
 public:
  explicit ThreadDefaults(const cpu_set_t& cores = given_cores());
  ThreadDefaults(const ThreadDefaults&) = delete;
  ThreadDefaults& operator=(const ThreadDefaults&) = delete;
  ~ThreadDefaults();

 private:
  sigset_t blocked_{};
  std::fenv_t floating_point_{};
  cpu_set_t cores_{};
  bool rebound_ = false;
};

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

/// Gives a thread that keeps a device fed exact timers and short slices.
[[nodiscard]] inline ShortSlices become_feeding_thread() {
  prctl(PR_SET_TIMERSLACK, 1000);
  return {};
}

}  // namespace ceria::detail
