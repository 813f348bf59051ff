#pragma once

#include "Gpu/cuda/commands.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace ceria::detail::cuda {

/// One of a device's queues. Launching a kernel takes the driver many times as long as giving a
/// graph's node new parameters. So a launch whose shape the driver has taken before is held back,
/// until there is a *run* of them or something else needs the stream. A run whose kernels have
/// often come in that order goes as one graph.
///
/// Only the queues' thread calls, with the context current. If held launches fail all the same, the
/// call that sends them throws `device_lost`.
class Stream final : public Commands {
 public:
  explicit Stream(const ContextPtr& context);

  [[nodiscard]] Result launch(const KernelLaunch& kernel) override;

  /// Sends what is held back, and returns the stream for whatever is to follow that.
  CUstream_st* send();
  /// Waits for what was sent.
  void synchronize() const { context_->driver.stream_synchronize(stream_.handle); }

 private:
  struct Held {
    KernelNode node;
    const std::shared_ptr<const Module>* module;
    std::size_t first_parameter;  ///< in `offsets_`
  };

  /// An order of kernels. Their modules stay loaded, so that no other gets one's handle.
  struct Run {
    std::vector<std::shared_ptr<const Module>> modules;
    std::size_t sightings = 0;
    std::unique_ptr<GraphCommands> source;  ///< owns `nodes`
    std::vector<CUgraphNode_st*> nodes;
    std::unique_ptr<DeviceGraph> graph;
  };

  Result copy_bytes(Address to, Address from, std::size_t bytes) override;
  Result set(Address to, unsigned value, unsigned element_size, std::size_t count) override;

  [[nodiscard]] Result start(const KernelNode& kernel) const;
  void hold(const KernelLaunch& kernel);
  Run& held_run();
  void build(Run& run) const;
  /// False if nothing was launched.
  bool send_as_graph() noexcept;

  ContextPtr context_;
  Owned<CUstream_st*> stream_;
  std::vector<Held> held_;
  std::vector<CUfunc_st*> functions_;  ///< of `held_`
  std::vector<std::byte> values_;      ///< of their parameters
  std::vector<std::size_t> offsets_;   ///< of each in `values_`
  std::vector<void*> pointers_;        ///< the same, while they are sent
  std::map<std::vector<CUfunc_st*>, Run> runs_;
};

}  // namespace ceria::detail::cuda
