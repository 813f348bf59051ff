#include "TaskManager/base/managers.hpp"

#include "TaskManager/base/device_thread.hpp"
#include "TaskManager/base/garbage.hpp"
#include "TaskManager/base/locks.hpp"
#include "TaskManager/base/persist.hpp"

#include <ceria/detail/interpreter.hpp>

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <vector>

namespace ceria::detail {
namespace {

struct Residents {
  Guarded<std::vector<std::weak_ptr<Resident>>> managers;
  std::atomic<pid_t> process{0};  ///< in a forked child, the lock may be taken for ever
  std::atomic<int> handlers{0};
  std::atomic<bool> exiting{false};
};

Residents& residents() {
  static auto* const never_destroyed = new Residents;
  return *never_destroyed;
}

void tell_residents(void (Resident::*moment)()) noexcept {
  if (residents().process != getpid()) {
    return;
  }
  for (const auto& weak : persist([] { return *residents().managers.lock(); })) {
    try {
      if (const std::shared_ptr<Resident> manager = weak.lock()) {
        (*manager.*moment)();
      }
    } catch (...) {  // there is nobody to tell, or an exception that says more is on its way
    }
  }
}

template <void (Resident::*Moment)()>
void on_exit() noexcept {
  residents().exiting = true;
  tell_residents(Moment);
}

/// The main thread's thread-locals go before every exit handler, however late that was added.
bool watch_main_thread() {
  if (gettid() == getpid()) {
    static thread_local const std::unique_ptr<Residents, void (*)(Residents*)> first(
        &residents(), [](Residents* /*all*/) { on_exit<&Resident::on_exit_begun>(); });
  }
  return true;
}

/// For a static manager that only other threads use.
[[maybe_unused]] const bool watched_since_loading = watch_main_thread();

}  // namespace

void add_resident(const std::shared_ptr<Resident>& manager) {
  const auto managers = residents().managers.lock();
  std::erase_if(*managers, [](const auto& other) { return other.expired(); });
  managers->push_back(manager);
  // Added before any manager is complete, and so called after a static one is destroyed.
  if (residents().process.exchange(getpid()) == 0) {
    static_cast<void>(std::atexit(on_exit<&Resident::on_exit_ended>));
  }
  watch_main_thread();
}

void renew_exit_guard() {
  watch_main_thread();
  // For managers that the main thread never touches, and for an exit from another thread.
  constexpr int most_handlers = 64;
  if (residents().handlers++ < most_handlers) {
    static_cast<void>(std::atexit(on_exit<&Resident::on_exit_begun>));
  }
}

bool process_exiting() { return residents().exiting; }

void before_throw() noexcept {
  if (device_thread_of == nullptr) {
    const Interruptible never(nullptr);
    tell_residents(&Resident::before_throw);
    collect_garbage();
  }
}

void throw_out_of_memory() {
  throw persist([] {
    return Error(ErrorCode::out_of_memory,
                 "the host has run out of memory; wait for pending tasks, or free some");
  });
}

}  // namespace ceria::detail
