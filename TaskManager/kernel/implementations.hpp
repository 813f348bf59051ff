#pragma once

#include "TaskManager/kernel/program.hpp"

#include <ceria/error.hpp>
#include <ceria/kernel.hpp>

#include <memory>
#include <string>
#include <vector>

namespace ceria::detail {

class Core;
class KernelCost;

/// An implementation that is a function on the host.
struct HostFunction {
  HostImplementation implementation;
  Signature signature;
};

/// How one processor runs a kernel: by `kernel`, by `host`, or not at all.
struct Variant {
  const Signature* signature = nullptr;  ///< null if it cannot
  Side side = Side::cpu;
  std::string title;  ///< how messages name it: "heat.cl: heat_step"
  const DeviceKernel* kernel = nullptr;
  std::shared_ptr<const Program> program;
  std::shared_ptr<HostFunction> host;
  std::string why_not;
  ErrorCode why_not_code = ErrorCode::unsupported;

  explicit operator bool() const { return signature != nullptr; }
};

/// A kernel at one moment. It never changes, and lives as long as its manager.
struct Implementations {
  std::string name;
  Variant cpu;
  std::vector<Variant> devices;          ///< by the accelerator's index
  std::vector<const Variant*> distinct;  ///< one for each different list of parameters
  KernelCost* cost = nullptr;
  std::vector<std::string> undefined;  ///< macros that it needs; if any, it has only its name

  [[nodiscard]] bool cpu_takes_block() const { return cpu && cpu.host->implementation.takes_block; }
};

/// What `kernel` is now. Throws if it is empty, another manager's, or still needs a macro.
const Implementations& implementations_of(const Kernel& kernel, const Core& core);

}  // namespace ceria::detail
