#pragma once

#include "TaskManager/base/locks.hpp"
#include "TaskManager/base/spin_lock.hpp"
#include "TaskManager/facts/verdict.hpp"
#include "TaskManager/kernel/compiled_kernel.hpp"

#include <array>
#include <atomic>
#include <memory>

namespace ceria::detail {

/// A kernel's facts on one processor, and the verdicts that it has lately come to. Any thread may
/// call.
class Judge {
 public:
  /// `read` is a kernel of `program`, and `runs` is what the processor makes of the same text.
  Judge(std::shared_ptr<const Program> program, const CompiledKernel& read,
        const DeviceKernel& runs)
      : kernel(read), program_(std::move(program)), runs_(runs) {}

  /// `task` has the range and the group that the task asks for, or zeros for the group.
  [[nodiscard]] std::shared_ptr<const Verdict> verdict(const Setting& task) const;

  const CompiledKernel& kernel;

 private:
  struct Entry {
    Setting task;
    Verdict verdict;
  };

  /// The launch that the processor makes of it.
  [[nodiscard]] Setting launch_for(Setting task) const;

  const std::shared_ptr<const Program> program_;
  const DeviceKernel& runs_;
  mutable Guarded<std::array<std::shared_ptr<const Entry>, 256>, SpinLock> entries_;
  mutable std::atomic<std::int64_t> wasted_{0};  ///< on verdicts that proved too little
};

}  // namespace ceria::detail
