#pragma once

#include "TaskManager/base/failure.hpp"
#include "TaskManager/base/fork_guard.hpp"
#include "TaskManager/base/settings.hpp"
#include "TaskManager/exec/executor.hpp"
#include "TaskManager/trace/tracer.hpp"

#include <atomic>
#include <memory>

namespace ceria::detail {

/// What all parts of one manager have in common. Its address tells managers apart, and a shared
/// pointer to it keeps all the parts alive, though inert once the manager is gone.
class Context : public std::enable_shared_from_this<Context> {
 public:
  Context(Settings resolved, std::unique_ptr<Executor> workers);

  /// Throws in a forked child, which has none of the threads.
  void check_process() const {
    if (fork_guard.forked()) [[unlikely]] {
      throw_forked();
    }
  }
  /// Also throws if the manager is gone.
  void check_usable() const {
    check_process();
    if (stopped.load(std::memory_order_relaxed)) [[unlikely]] {
      throw_stopped();
    }
  }
  [[noreturn]] static void throw_stopped();

  const Settings settings;
  const ForkGuard fork_guard;
  const std::unique_ptr<Executor> executor;
  const std::shared_ptr<trace::Tracer> tracer;  ///< null unless a trace is wanted
  std::atomic<bool> ending{false};              ///< the manager is being destroyed
  std::atomic<bool> stopped{false};             ///< its work has ended
  std::atomic<bool> exiting{false};  ///< the process is ending, and its drivers may have already
  /// A task that follows a device's may end first. The program then takes both to have ended, and
  /// so all tasks up to this id count as ended once they are released.
  alignas(cache_line) std::atomic<std::uint64_t> presumed_ended{0};
  alignas(cache_line) FailureLog failures;

 protected:
  ~Context() = default;

 private:
  [[noreturn]] static void throw_forked();
};

}  // namespace ceria::detail
