#include "TaskManager/exit_guard.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/data/hand_back.hpp"
#include "TaskManager/support/clock.hpp"

#include <unistd.h>

#include <cstdlib>

namespace ceria::detail {
namespace {

struct GuardedCores {
  std::mutex mutex;  ///< guards `cores`
  std::vector<std::weak_ptr<Core>> cores;
  std::atomic<pid_t> process{0};
  std::atomic<int> handlers{0};
};

GuardedCores& guarded_cores() {
  static auto* const never_destroyed = new GuardedCores;
  return *never_destroyed;
}

/// Whether all tasks have ended. Gives up on work that has stalled: `exit` must not hang.
bool drain(Core& core) {
  std::uint64_t progress = 0;
  for (std::int64_t since = now(); now() - since < tuning::stalled_exit;) {
    {
      const std::lock_guard lock(core.order.lock);
      core.order.pool.sweep();
      if (core.order.pool.live().size() == core.order.views.size()) {
        return true;
      }
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (const std::uint64_t count = core.progress(); std::exchange(progress, count) != count) {
      since = now();
    }
  }
  return false;
}

void finish_work() noexcept {
  GuardedCores& guarded = guarded_cores();
  if (guarded.process != getpid()) {
    return;
  }
  std::unique_lock lock(guarded.mutex);
  const std::vector<std::weak_ptr<Core>> cores = std::exchange(guarded.cores, {});
  lock.unlock();
  for (const std::weak_ptr<Core>& weak : cores) {
    const std::shared_ptr<Core> core = weak.lock();
    if (!core || core->fork_guard.forked() || core->exiting.exchange(true) || core->stopped()) {
      continue;
    }
    if (drain(*core) && Frame::innermost() == nullptr) {
      wait_and_hand_back(*core, false);
    }
  }
}

}  // namespace

void guard_exit(const std::shared_ptr<Core>& core) {
  GuardedCores& guarded = guarded_cores();
  {
    const std::lock_guard lock(guarded.mutex);
    std::erase_if(guarded.cores, [](const std::weak_ptr<Core>& other) { return other.expired(); });
    guarded.cores.push_back(core);
    guarded.process = getpid();
  }
  renew_exit_guard();
}

void renew_exit_guard() {
  // The main thread's thread-locals go before every exit handler, however late that was added.
  if (gettid() == getpid()) {
    static thread_local const std::unique_ptr<GuardedCores, void (*)(GuardedCores*)> first(
        &guarded_cores(), [](GuardedCores* /*cores*/) { finish_work(); });
  }
  // For managers that the main thread never touches, and for an exit from another thread.
  constexpr int most_handlers = 64;
  if (guarded_cores().handlers++ < most_handlers) {
    static_cast<void>(std::atexit(finish_work));
  }
}

}  // namespace ceria::detail
