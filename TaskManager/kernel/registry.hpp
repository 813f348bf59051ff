#pragma once

#include "TaskManager/kernel/recipe.hpp"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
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
  Recipe own;  ///< host functions added to this member alone; guarded by the family's locks
  std::atomic<const Implementations*> current{nullptr};
};

/// A registered kernel, and all that `with` has made of it.
class KernelFamily {
 public:
  KernelFamily(Core& owner, std::string title, Recipe recipe, KernelOptions options);

  KernelState& base() { return *base_; }
  KernelState& member(const std::vector<Define>& defines);

  /// Each builds every member anew, and changes nothing if one fails.
  void add(SourceEntry entry);
  void add(KernelState& member, HostImplementation implementation);
  void reload();

  /// Destroys the program's functions and the compiled code.
  void close();

  Core& core;
  const std::string name;

 private:
  std::unique_ptr<Implementations> build(const Recipe& recipe, const KernelState& member) const;
  void rebuild(const Recipe& recipe);

  const KernelOptions options_;  ///< those of the registration, which later files inherit
  KernelState* base_ = nullptr;
  std::mutex changing_;  ///< held through a change of the recipe; taken first
  std::mutex mutex_;     ///< guards all below, and is never held while compiling
  Recipe recipe_;
  std::uint64_t version_ = 0;
  std::map<std::string, KernelState> members_;
  std::vector<std::unique_ptr<Implementations>> built_;
};

/// A manager's kernels. They live as long as it does, so that tasks need no references.
class Registry {
 public:
  explicit Registry(Core& core) : core_(core) {}

  Kernel create(SourceEntry entry);
  Kernel create(std::string_view name, HostImplementation implementation);
  std::vector<Kernel> create(const std::vector<KernelFile>& files);
  Kernel find(std::string_view name);
  void close();

 private:
  std::unique_ptr<KernelFamily> compile(SourceEntry entry);
  Kernel keep(std::unique_ptr<KernelFamily> family);

  Core& core_;
  std::mutex mutex_;  ///< guards `families_`
  std::vector<std::unique_ptr<KernelFamily>> families_;
};

/// A handle that keeps the manager's core alive.
Kernel handle_to(KernelState& state);

}  // namespace ceria::detail
