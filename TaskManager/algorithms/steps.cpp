#include "TaskManager/algorithms/steps.hpp"

#include "group_cl.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>

namespace ceria::algorithms {
namespace {

/// Owned by the kernel's own CPU implementation, which its manager lets go of when it ends. A
/// kernel keeps its manager's core, so no other has that address meanwhile.
struct Registered {
  std::shared_ptr<void> function;
  Kernel kernel;
};

/// `find_task` would not do: a miss throws, and may first wait for the caller's earlier tasks.
struct Catalogue {
  std::mutex mutex;
  /// By core and name; guarded by `mutex`.
  std::map<std::pair<const void*, std::string>, std::weak_ptr<Registered>> kernels;
};

Catalogue& catalogue() {
  static Catalogue& all = *new Catalogue;  // never destroyed: static objects may submit at exit
  return all;
}

}  // namespace

// `Target::any` leaves a device that is the CPU alone, so nothing need be compiled for one.
bool Submitter::may_use_device() const {
  const auto competes = [](const DeviceInfo& device) { return device.type != DeviceType::cpu; };
  return target_ == Target::device ||
         (target_ == Target::any && std::ranges::any_of(manager_.devices(), competes));
}

std::string Submitter::name_of(const Step& step) const {
  return std::string(may_use_device() ? "ceria::" : "ceria::cpu::") + step.entry + "<" +
         step.types + ">";
}

Kernel Submitter::find(const Step& step) const {
  const std::pair<const void*, std::string> key(&manager_.core(), name_of(step));
  std::shared_ptr<Registered> known;
  Catalogue& all = catalogue();
  const std::lock_guard lock(all.mutex);
  if (const auto found = all.kernels.find(key); found != all.kernels.end()) {
    known = found->second.lock();
  }
  return known ? known->kernel : Kernel();
}

// Threads that come at once each register a kernel, so that none waits for another's compiler.
Kernel Submitter::add(const Step& step, detail::HostImplementation on_cpu) const {
  const std::string name = name_of(step);
  const auto registered = std::make_shared<Registered>(Registered{on_cpu.function, {}});
  on_cpu.function = std::shared_ptr<void>(registered, registered->function.get());
  Kernel kernel = manager_.register_task(name, std::move(on_cpu));
  if (may_use_device()) {
    KernelOptions options{.defines = step.defines, .api = Api::opencl};
    options.defines.insert(options.defines.end(),
                           {{"GROUP", tuning::group}, {"BAND", tuning::band}});
    kernel.add_source(std::string(group_cl) + step.file, step.entry, options);
  }
  registered->kernel = kernel;

  Catalogue& all = catalogue();
  const std::lock_guard lock(all.mutex);
  std::erase_if(all.kernels, [](const auto& entry) { return entry.second.expired(); });
  all.kernels[{&manager_.core(), name}] = registered;
  return kernel;
}

}  // namespace ceria::algorithms
