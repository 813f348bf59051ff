#pragma once

#include "Gpu/cuda/commands.hpp"
#include "Gpu/cuda/contents.hpp"
#include "Gpu/cuda/grid.hpp"

#include <memory>
#include <string>
#include <vector>

namespace ceria::detail::cuda {

/// A kernel's parameters as the driver takes them. The queues' thread keeps one, so that a launch
/// allocates nothing.
struct Parameters {
  std::vector<void*> pointers;
  std::vector<std::size_t> sizes;
  std::vector<Address> cells;
};

/// A kernel that is loaded on a device. One of NVIDIA's compilers has only the signature of a
/// `CompiledKernel`.
class Function final : public CompiledKernel {
 public:
  /// `shared_memory` is the most that the device gives a block.
  Function(std::shared_ptr<const Module> module, const Driver& driver,
           const PtxTarget::Entry& entry, std::size_t shared_memory, bool is_own);

  [[nodiscard]] std::array<std::size_t, 3> choose_group(const Range& range) const override;

  /// Only the queues' thread calls.
  void launch(const Launch& launch, Commands& commands, Parameters& parameters) const;

 private:
  /// Returns the bytes of dynamic shared memory.
  std::size_t bind(const Launch& launch, Parameters& parameters) const;
  void launch_own(const Launch& launch, Commands& commands, KernelNode node,
                  Parameters& parameters) const;
  void launch_with_variables(const Launch& launch, Commands& commands, const KernelNode& node,
                             const Parameters& parameters) const;
  /// Of the launch at hand.
  [[nodiscard]] bool calls_next() const;
  void start(Commands& commands, const KernelNode& node, const Parameters& parameters) const;

  std::shared_ptr<const Module> module_;
  CUfunc_st* handle_ = nullptr;
  std::vector<Address> variables_;  ///< that a launch sets from its last arguments
  std::vector<unsigned> launch_words_;
  unsigned guarded_dimensions_;
  bool starts_early_;
  bool strides_;  ///< a block can run several groups
  bool is_own_;   ///< it follows the calling convention of Ceria's compiler

  // The last launch's shape, as most launches repeat it.
  mutable Range range_{0};
  mutable std::optional<Range> group_;
  mutable Grid grid_;
  mutable std::vector<KernelNode> proven_;
};

/// What a cubin or a fatbin holds, with those of its variables that are among `variables`.
Contents read_module(const Driver& driver, const Module& module,
                     const std::vector<std::string>& variables);

/// Has the driver compile PTX to machine code. The context is current.
std::string assemble(const ContextPtr& context, const std::string& ptx, const std::string& name);

}  // namespace ceria::detail::cuda
