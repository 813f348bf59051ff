#pragma once

#include "Gpu/combiner.hpp"
#include "Gpu/device_heap.hpp"

#include <cstdint>
#include <list>
#include <memory>
#include <vector>

namespace ceria::detail {

/// Turns a node whose data is in place into calls of its device. Only the device's thread calls.
class Launcher {
 public:
  explicit Launcher(DeviceContext& context) : context_(context) {}

  /// Enqueues the node's own work, and returns the event that `track` asks for.
  EventPtr launch(Node& node, const Blocks& blocks, std::size_t queue, Track track);

  /// After `launch` has thrown: whether the node's outputs may have changed.
  [[nodiscard]] bool touched_outputs() const { return touched_; }

  /// Enters the operation just noted as the last user of the graph it started, if any.
  void stamp(std::size_t queue);

 private:
  /// A batch's launches as the device has captured them.
  struct Captured {
    std::weak_ptr<const Batch> batch;
    const Batch* address = nullptr;
    std::size_t repeat = 0;
    std::vector<std::uint64_t> places;
    std::vector<std::byte> values;
    std::unique_ptr<DeviceGraph> graph;
    Hazards hazards;
  };

  /// `extent_of` gives the place of the buffer at an index of the node's arguments.
  template <class ExtentOf>
  EventPtr launch_kernel(Node& node, std::size_t queue, Track track, ExtentOf extent_of);
  template <class ExtentOf>
  EventPtr launch_tail(const Node& tail, std::size_t queue, Track track, ExtentOf extent_of);
  EventPtr launch_member(Node& node, std::size_t index, const Blocks& blocks, std::size_t queue,
                         Track track);
  EventPtr launch_members(Node& node, const Blocks& blocks, std::size_t queue, Track track);
  EventPtr launch_batch(Node& node, const Blocks& blocks, std::size_t queue, Track track);
  Captured& find_captured(const Node& node);

  DeviceContext& context_;
  Combiner combiner_{context_};
  bool touched_ = false;
  std::vector<LaunchArgument> arguments_;
  std::vector<std::uint64_t> cells_;
  std::vector<std::uint64_t> places_;
  std::vector<std::byte> values_;
  std::list<Captured> graphs_;  ///< most recently used first
  Captured* started_ = nullptr;
};

}  // namespace ceria::detail
