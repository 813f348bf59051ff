#pragma once

#include "TaskManager/base/tally.hpp"
#include "TaskManager/cost/kernel_cost.hpp"
#include "TaskManager/device/accelerator.hpp"
#include "TaskManager/kernel/program_cache.hpp"

#include <memory>
#include <string>
#include <vector>

namespace ceria::detail {

/// A manager's devices, and what they and the CPU have done. None is added after the first task.
class Processors {
 public:
  void add(std::unique_ptr<Accelerator> accelerator);

  /// Null for the CPU.
  [[nodiscard]] Accelerator* accelerator(Processor processor) const {
    return processor == cpu_processor ? nullptr : accelerators[processor - 1].get();
  }
  /// Throws `not_found`, listing the devices in use.
  [[nodiscard]] Accelerator& find(const std::string& id) const;

  [[nodiscard]] Stats stats() const;
  /// A count that grows while tasks run.
  [[nodiscard]] std::uint64_t progress() const;

  /// Of kernel files, for the workers. Both are null in a build without the compiler.
  std::unique_ptr<ProgramCompiler> worker_compiler;
  std::unique_ptr<ProgramCache> worker_programs;
  std::vector<std::unique_ptr<Accelerator>> accelerators;
  std::vector<DeviceInfo> devices;  ///< of the accelerators
  /// Expected nanoseconds of one worker for the kernels placed on the CPU.
  alignas(cache_line) std::atomic<std::int64_t> cpu_backlog{0};
  Tally cpu_tasks;
};

}  // namespace ceria::detail
