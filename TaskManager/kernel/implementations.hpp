#pragma once

#include "TaskManager/base/tuning.hpp"
#include "TaskManager/kernel/forms.hpp"
#include "TaskManager/kernel/judge.hpp"
#include "TaskManager/kernel/worker_kernel.hpp"

#include <ceria/error.hpp>
#include <ceria/kernel.hpp>

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace ceria::detail {

class KernelCost;

/// An implementation that is a function on the host.
struct HostFunction {
  HostImplementation implementation;
  Signature signature;
};

/// How one processor runs a kernel: by `kernel`, by `host`, or not at all.
struct Variant {
  const Signature* signature = nullptr;  ///< null if it cannot
  Side side = Side::cpu;                 ///< what it is written for
  std::string title;                     ///< how messages name it: "heat.cl: heat_step"
  const DeviceKernel* kernel = nullptr;
  std::shared_ptr<const Program> program;
  std::shared_ptr<HostFunction> host;
  std::string why_not;
  ErrorCode why_not_code = ErrorCode::unsupported;
  std::shared_ptr<const Judge> judge;  ///< null unless the facts of `kernel` are known
  std::shared_ptr<Forms> forms;        ///< with `judge`
  std::string why_not_cut;             ///< whatever the task; not empty if there are no facts
  bool is_own = false;                 ///< Ceria's own compiler has made `kernel`
  bool on_cpu_device = false;
  bool checked = true;

  explicit operator bool() const { return signature != nullptr; }
  [[nodiscard]] bool takes_anything() const { return host && host->implementation.takes_anything; }
};

/// A kernel at one moment. It never changes, and tasks share in it.
struct Implementations {
  std::string name;
  std::vector<Side> sides;  ///< what it is written for, whether or not such a device is in use
  Variant cpu;
  std::vector<Variant> devices;          ///< by the accelerator's index
  std::vector<const Variant*> distinct;  ///< one for each different list of parameters
  std::shared_ptr<KernelCost> cost;
  std::vector<std::string> undefined;  ///< macros that it needs; if any, it has only its name
  /// The workers and the devices run one text, whose work-items keep to themselves.
  bool is_same_everywhere = false;
  bool lacks_devices = false;  ///< those that are used only if a task asks for them
  bool has_symbols = false;    ///< its last parameters stand for variables
  /// How many more tasks are not cut for speed alone, after it took long to find that one cannot
  /// be.
  mutable std::atomic<std::int64_t> uncut_tasks{0};
  /// What the next such attempt may take.
  mutable std::atomic<std::int64_t> cut_steps{tuning::first_cut_steps};
  /// The same kernel for each list of symbols that tasks have given.
  mutable Guarded<std::map<std::vector<std::string>, std::shared_ptr<const Implementations>>>
      with_symbols;

  /// Whether its launches on a device set variables that they share, and so must not overlap.
  [[nodiscard]] bool runs_alone(std::size_t device) const {
    return has_symbols && !devices[device].is_own;
  }
  /// Null unless the workers run a file's code.
  [[nodiscard]] const WorkerKernel* on_workers() const {
    return static_cast<const WorkerKernel*>(cpu.kernel);
  }
  [[nodiscard]] bool cpu_takes_block() const {
    return cpu.host ? cpu.host->implementation.takes_block : cpu.kernel != nullptr;
  }
};

inline Side side_of(Api api) { return api == Api::cuda ? Side::cuda : Side::opencl; }

}  // namespace ceria::detail
