#pragma once

#include "TaskManager/accelerator.hpp"
#include "TaskManager/data/directory.hpp"
#include "TaskManager/data/host_allocator.hpp"
#include "TaskManager/data/storage.hpp"
#include "TaskManager/executor.hpp"
#include "TaskManager/kernel/registry.hpp"
#include "TaskManager/schedule/cost_model.hpp"
#include "TaskManager/schedule/main_scheduler.hpp"
#include "TaskManager/settings.hpp"
#include "TaskManager/support/fork_guard.hpp"
#include "TaskManager/support/tally.hpp"
#include "TaskManager/task/failure.hpp"
#include "TaskManager/task/order.hpp"

#include <memory>
#include <vector>

namespace ceria::detail {

namespace trace {
class Tracer;
}

/// All that one manager consists of. Handles keep it alive after `shut_down`, but inert.
class Core : public std::enable_shared_from_this<Core> {
 public:
  Core(Settings resolved, std::unique_ptr<Executor> workers);
  ~Core();

  /// Before the first task.
  void add_accelerator(std::unique_ptr<Accelerator> accelerator);

  /// Finishes the work, brings all data home and stops the threads.
  void shut_down();

  /// Throws in a forked child, which has none of the threads.
  void check_process() const {
    if (fork_guard.forked()) [[unlikely]] {
      throw_forked();
    }
  }
  /// Also throws if the manager is gone.
  void check_usable() const {
    check_process();
    if (stopped_.load(std::memory_order_relaxed)) [[unlikely]] {
      throw_stopped();
    }
  }

  [[nodiscard]] bool stopped() const { return stopped_; }

  /// A count that grows while tasks run.
  [[nodiscard]] std::uint64_t progress() const;
  [[nodiscard]] Stats stats() const;

  const Settings settings;
  const ForkGuard fork_guard;
  const std::unique_ptr<Executor> executor;
  const std::unique_ptr<trace::Tracer> tracer;  ///< null unless a trace is wanted
  std::vector<std::unique_ptr<Accelerator>> accelerators;
  std::vector<DeviceInfo> devices;
  std::atomic<bool> exiting{false};  ///< the process is ending, and its drivers may have already
  std::shared_ptr<Core> keep_until_exit;  ///< itself, if its threads could not be stopped

  Directory directory;
  Order order;
  FailureLog failures;
  Tally cpu_tasks;
  MainScheduler scheduler{*this};
  CostModel costs{*this};
  Registry registry{*this};
  HostAllocator allocator{*this};
  Storage wrapped{*this};

 private:
  [[noreturn]] static void throw_forked();
  [[noreturn]] static void throw_stopped();

  std::atomic<bool> stopped_{false};
};

}  // namespace ceria::detail
