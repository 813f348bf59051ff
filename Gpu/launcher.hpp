#pragma once

#include "Gpu/alarms.hpp"
#include "Gpu/combiner.hpp"
#include "Gpu/device_heap.hpp"
#include "TaskManager/device/verdicts.hpp"

#include <cstdint>
#include <list>
#include <memory>
#include <vector>

namespace ceria::detail {

/// Turns a job whose data is in place into calls of its device. Only the device's thread calls.
class Launcher {
 public:
  Launcher(DeviceContext& context, Alarms& alarms) : context_(context), alarms_(alarms) {}

  /// Enqueues the job's own work, and returns the event that `track` asks for.
  EventPtr launch(DeviceJob& job, const Blocks& blocks, std::size_t queue, Track track);

  /// After `launch` has thrown: whether the job's outputs may have changed.
  [[nodiscard]] bool touched_outputs() const { return touched_; }

  /// After `launch`: what tells of a fault in it. Null unless it has checks.
  std::shared_ptr<Watch> take_watch() { return std::move(watch_); }

  /// Enters the operation just noted as the last user of the graph it started, if any.
  void stamp(std::size_t queue);

 private:
  /// A batch as a graph of the device, and what that was built for.
  struct BatchGraph {
    std::weak_ptr<const Batch> batch;
    const Batch* address = nullptr;
    std::size_t repeat = 0;
    std::vector<std::uint64_t> places;
    std::vector<std::byte> values;
    std::unique_ptr<DeviceGraph> graph;
    std::shared_ptr<Watch> watch;
    Hazards hazards;
  };

  void aim_at_piece(const DeviceJob& job, const Variant& variant, Launch& launch);
  void add_checks(const Occasion& occasion, const Variant& variant, Launch& launch);
  /// `extent_of` gives the place of one of the work's buffers, by its index among them.
  template <class ExtentOf>
  EventPtr launch_work(const DeviceJob& job, const Work& work, Window window, std::size_t queue,
                       Track track, ExtentOf extent_of);
  /// Here the indices count the buffers that the work reduces into, and then their copies.
  template <class ExtentOf>
  EventPtr combine(const Work& work, std::size_t queue, Track track, ExtentOf extent_of);
  EventPtr launch_member(DeviceJob& job, const Batch::Member& member, const Blocks& blocks,
                         std::size_t queue, Track track);
  EventPtr launch_members(DeviceJob& job, const Blocks& blocks, std::size_t queue, Track track);
  EventPtr launch_batch(DeviceJob& job, const Blocks& blocks, std::size_t queue, Track track);
  BatchGraph& find_graph(const DeviceJob& job);

  DeviceContext& context_;
  Alarms& alarms_;
  Combiner combiner_{context_};
  std::shared_ptr<Watch> watch_;
  bool touched_ = false;
  std::vector<LaunchArgument> arguments_;
  std::vector<std::uint64_t> cells_;
  Setting setting_;
  std::vector<std::uint64_t> places_;
  std::vector<std::byte> values_;
  std::list<BatchGraph> graphs_;  ///< most recently used first
  BatchGraph* started_ = nullptr;
};

}  // namespace ceria::detail
