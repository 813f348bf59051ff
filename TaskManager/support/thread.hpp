#pragma once

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace ceria::detail {

/// Names a thread that keeps a device fed, and asks for short time slices and exact timers. Since
/// Linux 6.12 it then gets a core at once when it wakes, even from a busy worker. Its priority and
/// its share of the time stay as they are.
inline void become_feeding_thread(const char* name) {
  pthread_setname_np(pthread_self(), name);
  prctl(PR_SET_TIMERSLACK, 1000);
  struct {
    std::uint32_t size;
    std::uint32_t policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime;
    std::uint64_t deadline;
    std::uint64_t period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) == 0 &&
      attributes.policy == SCHED_OTHER) {
    attributes.runtime = 200'000;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
  }
}

}  // namespace ceria::detail
