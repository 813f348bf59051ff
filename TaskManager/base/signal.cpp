#include "TaskManager/base/signal.hpp"

#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/spin_lock.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

namespace ceria::detail {

// A futex rather than std::atomic::wait, which has no time limit and touches the flag to wake.
void Signal::wake(void* address) {
  syscall(SYS_futex, address, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
}

bool Signal::spin(std::int64_t nanoseconds) const {
  const std::int64_t end = now() + nanoseconds;
  do {
    for (int turn = 0; turn < 64; ++turn) {
      if (is_set()) {
        return true;
      }
      relax();
    }
    std::this_thread::yield();
  } while (now() < end);
  return is_set();
}

bool Signal::sleep(std::int64_t nanoseconds) {
  constexpr std::int64_t second = 1'000'000'000;
  const std::int64_t end = now() + nanoseconds;
  std::uint32_t expected = lowered;
  state_.compare_exchange_strong(expected, sleeping);
  while (!is_set()) {
    const std::int64_t left = end - now();
    if (nanoseconds >= 0 && left <= 0) {
      return false;
    }
    const timespec limit{left / second, left % second};
    syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, sleeping, nanoseconds < 0 ? nullptr : &limit,
            nullptr, 0);
  }
  return true;
}

}  // namespace ceria::detail
