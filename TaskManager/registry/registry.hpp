#pragma once

#include "TaskManager/exec/context.hpp"
#include "TaskManager/registry/recipe.hpp"

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ceria::detail {

class KernelFamily;

/// What a `Kernel` handle points to: a family's recipe with one set of defines.
class KernelState {
 public:
  KernelFamily* family = nullptr;
  std::vector<Define> defines;
  Recipe own;  ///< what this member alone has been given; guarded by the family's `changing_`
  Guarded<std::shared_ptr<const Implementations>, SpinLock> current;
  std::weak_ptr<void> handles;  ///< guarded by the family's `mutex_`
};

/// What kernels are built for.
struct Workshop {
  Context& manager;
  const Processors& processors;
  CostModel& costs;
};

/// A registered kernel, and all that `with` has made of it.
class KernelFamily : public std::enable_shared_from_this<KernelFamily> {
 public:
  KernelFamily(Workshop workshop, std::string title, Recipe recipe, KernelOptions options);

  /// The member with these defines, which is built if it is new. Of many members, those are
  /// forgotten that have no handle and no function of their own.
  Kernel member(const std::vector<Define>& defines);

  /// Each builds every member anew, and changes nothing if one fails.
  void add(SourceEntry entry);
  void add(KernelState& member, HostImplementation implementation);
  void reload();
  /// Compiles one member for the devices that it lacks too, from now on.
  void add_all_devices(KernelState& member);
  /// What `current`, the member as a task has found it, becomes with these variables as parameters.
  std::shared_ptr<const Implementations> with_symbols(const KernelState& member,
                                                      const Implementations& current,
                                                      std::span<const std::string_view> symbols);
  /// Lets go of the program's functions and the compiled code.
  void close();

  const std::shared_ptr<Context> manager;
  const std::string name;

 private:
  [[nodiscard]] std::shared_ptr<const Implementations> build(
      Recipe recipe, const Recipe& own, const std::vector<Define>& defines) const;
  void rebuild(const Recipe& recipe);

  const Workshop workshop_;
  const KernelOptions options_;  ///< those of the registration, which later files inherit
  Mutex changing_;  ///< held through a change of the recipe or of the members; taken first
  Mutex mutex_;     ///< never held while compiling. Either lock is enough to read all below.
  Recipe recipe_;
  std::uint64_t version_ = 0;
  std::map<std::string, KernelState> members_;
  std::size_t prune_at_ = 0;
};

/// A manager's kernels. One lives while a handle or a task has it, or it is the last of its name.
class Registry {
 public:
  explicit Registry(Workshop workshop) : workshop_(workshop) {}

  Kernel create(SourceEntry entry);
  Kernel create(std::string_view name, HostImplementation implementation);
  std::vector<Kernel> create(const std::vector<KernelFile>& files);
  Kernel find(std::string_view name);
  void close();

 private:
  struct Kernels {
    std::map<std::string, Kernel, std::less<>> latest;
    std::vector<std::weak_ptr<KernelFamily>> all;
    std::size_t prune_at = 64;
  };

  Kernel compile(SourceEntry entry);
  Kernel keep(Kernel kernel);

  const Workshop workshop_;
  Guarded<Kernels> kernels_;
};

/// Throws if the handle is empty.
KernelFamily& family_of(const Kernel& kernel);

/// The kernel as it is now, for a task that gives these symbols, and with its code for all devices
/// if that is asked for. Throws unless `manager` can run it.
std::shared_ptr<const Implementations> implementations_of(
    const Kernel& kernel, const Context& manager, bool for_all_devices = false,
    std::span<const std::string_view> symbols = {});

}  // namespace ceria::detail
