#pragma once

#include "TaskManager/base/managers.hpp"
#include "TaskManager/data/hand_back.hpp"
#include "TaskManager/data/host_allocator.hpp"
#include "TaskManager/registry/registry.hpp"
#include "TaskManager/run/scheduler.hpp"

#include <memory>

namespace ceria::detail {

/// Owns the parts of one manager, and ends them. Handles keep it alive afterwards, but inert.
class Core final : public Context, public Resident {
 public:
  /// A call through a handle, which may come while another thread destroys the manager. That waits
  /// for the call to return, or else the call throws.
  class Use {
   public:
    explicit Use(Core& core);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() { --core_.uses_; }

   private:
    Core& core_;
  };

  Core(Settings resolved, std::unique_ptr<Executor> workers);

  /// Before the first task.
  void add_accelerator(std::unique_ptr<Accelerator> accelerator);

  /// Waits for the tasks so far, and brings all data home. The manager is about to be destroyed.
  void finish_tasks();
  /// Finishes the work, brings all data home and stops the threads. The failures that nobody has
  /// heard go to `unheard`, if that is given.
  void shut_down(std::vector<std::exception_ptr>* unheard = nullptr);

  void on_exit_begun() override;
  void on_exit_ended() override { failures.print_unheard(); }
  void before_throw() override;

  Processors processors;
  Directory directory{failures};
  Order order{*this};
  CostModel costs{settings.cache_dir, executor->workers()};
  Registry registry{{*this, processors, costs}};
  Data data{*this, order, directory, processors};
  HostAllocator allocator{data};
  Scheduler scheduler;
  std::shared_ptr<Core> keep_until_exit;  ///< itself, if its threads could not be stopped

 private:
  void drain(Wait wait);

  std::atomic<bool> refusing_{false};  ///< only tasks may still use handles
  alignas(cache_line) std::atomic<std::size_t> uses_{0};
};

inline Core& core_of(Context& manager) { return static_cast<Core&>(manager); }

/// Throws a task's failure to the program.
[[noreturn]] void rethrow(Core& core, const FailurePtr& failure);

}  // namespace ceria::detail
