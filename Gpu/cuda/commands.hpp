#pragma once

#include "Gpu/cuda/context.hpp"

#include <memory>
#include <span>
#include <vector>

namespace ceria::detail::cuda {

using Module = Owned<CUmod_st*>;

struct KernelLaunch {
  KernelNode node;
  bool starts_early = false;                  ///< it waits for the kernel before it by itself
  bool calls_next = false;                    ///< it is small, and the next may start while it runs
  std::vector<KernelNode>* proven = nullptr;  ///< the kernel's shapes that a stream has taken
  std::span<const std::size_t> sizes{};       ///< of the parameters
  const std::shared_ptr<const Module>* module = nullptr;  ///< lives until the launch has ended
};

/// Takes work that stays on the device, to run in the order given: in a stream, or later
/// as a graph. The context is current for every call.
class Commands {
 public:
  Commands() = default;
  Commands(const Commands&) = delete;
  Commands& operator=(const Commands&) = delete;
  virtual ~Commands() = default;

  /// Reads the kernel's parameters before it returns.
  [[nodiscard]] virtual Result launch(const KernelLaunch& kernel) = 0;

  /// These two do nothing for 0 bytes. `pattern` has 1, 2, 4 or 8 bytes.
  void copy(Address to, Address from, std::size_t bytes);
  void fill(Address to, std::size_t bytes, std::span<const std::byte> pattern);

 private:
  virtual Result copy_bytes(Address to, Address from, std::size_t bytes) = 0;
  /// Sets `count` elements of 1, 2 or 4 bytes.
  virtual Result set(Address to, unsigned value, unsigned element_size, std::size_t count) = 0;
};

using Executable = OwnedResource<DeviceGraph, CUgraphExec_st*>;

/// Builds a graph as one chain of nodes. Capturing a stream would be shorter, but while any stream
/// is captured, the program's own `cudaDeviceSynchronize` fails.
class GraphCommands final : public Commands {
 public:
  explicit GraphCommands(const ContextPtr& context);

  [[nodiscard]] Result launch(const KernelLaunch& kernel) override;
  [[nodiscard]] CUgraphNode_st* last() const { return last_; }

  /// The graph, ready to launch. That is `previous` with new parameters if it has the same shape,
  /// which costs far less than a new one.
  std::unique_ptr<DeviceGraph> finish(std::unique_ptr<DeviceGraph> previous);

 private:
  Result copy_bytes(Address to, Address from, std::size_t bytes) override;
  Result set(Address to, unsigned value, unsigned element_size, std::size_t count) override;

  template <class Add, class... Parameters>
  Result append(Add add, Parameters... parameters);

  ContextPtr context_;
  Owned<CUgraph_st*> graph_;
  CUgraphNode_st* last_ = nullptr;
  bool after_kernel_ = false;
  bool is_called_ = false;  ///< that kernel `calls_next`
};

}  // namespace ceria::detail::cuda
