#include "TaskManager/exec/core_map.hpp"

#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/tuning.hpp"

#include <ceria/detail/thread.hpp>

#include <utility>

namespace ceria::detail {

CoreMap::CoreMap() : usable_(given_cores()) {
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    cores_ = CPU_ISSET(core, &usable_) ? core + 1 : cores_;
  }
}

bool CoreMap::is_free(int core) const {
  return CPU_ISSET(core, &usable_) && threads_[core].load(std::memory_order_relaxed) == 0 &&
         guest_.load(std::memory_order_relaxed) != core;
}

int CoreMap::move_from(int core) {
  cpu_set_t allowed;
  std::int64_t begin = 0;
  for (int step = 1; step < cores_; ++step) {
    const int other = (core + step) % cores_;
    if (!is_free(other)) {
      continue;
    }
    if (begin == 0) {
      begin = now();
      if (begin < next_move_.load(std::memory_order_relaxed) ||
          sched_getaffinity(0, sizeof(allowed), &allowed) != 0) {
        break;
      }
    }
    if (std::int16_t none = 0;
        !CPU_ISSET(other, &allowed) || !threads_[other].compare_exchange_strong(none, 1)) {
      continue;
    }
    --threads_[core];
    cpu_set_t only{};
    CPU_SET(other, &only);
    const bool moved = sched_setaffinity(0, sizeof(only), &only) == 0;
    if (moved) {
      sched_setaffinity(0, sizeof(allowed), &allowed);
    }
    // A core that looks free may have another program's thread, which the move then waits for.
    const std::int64_t end = now();
    if (!moved || end - begin > tuning::slow_move) {
      next_move_.store(end + 10 * std::max(end - begin, tuning::slow_move),
                       std::memory_order_relaxed);
    }
    return other;
  }
  return core;
}

void CoreMap::Presence::settle() {
  if (const int core = sched_getcpu(); core != core_) {
    depart();
    if (core < 0 || core >= map_.cores_) {
      return;
    }
    core_ = core;
    ++map_.threads_[core_];
  }
  if (core_ >= 0 && (map_.threads_[core_].load(std::memory_order_relaxed) > 1 ||
                     map_.guest_.load(std::memory_order_relaxed) == core_)) {
    core_ = map_.move_from(core_);
  }
}

void CoreMap::Presence::depart() {
  if (core_ >= 0) {
    --map_.threads_[std::exchange(core_, -1)];
  }
}

}  // namespace ceria::detail
