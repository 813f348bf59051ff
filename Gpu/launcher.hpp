#pragma once

#include "Gpu/chores.hpp"
#include "Gpu/reservation.hpp"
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

  /// Enqueues the job's own work, or a stretch of its loop, and returns the event that `track` asks
  /// for. It gives the task a watch if it needs one.
  EventPtr launch(Reservation& task, Track track);

  /// After `launch` has thrown: whether the job's outputs may have changed.
  [[nodiscard]] bool touched_outputs() const { return touched_; }

  /// Enters the operation just noted as the last user of the graph it started, if any.
  void stamp(std::size_t queue);

 private:
  /// A batch as a graph of the device, and what that was built for.
  struct BatchGraph {
    std::weak_ptr<const Batch> batch;
    const Batch* address = nullptr;
    std::size_t rounds = 0;
    bool tests_apart = false;
    std::vector<std::uint64_t> places;
    std::vector<std::byte> values;
    std::unique_ptr<DeviceGraph> graph;
    std::shared_ptr<Watch> watch;
    Hazards hazards;
  };

  /// `places` has one for each of the work's buffers.
  EventPtr launch_work(Reservation& task, const Work& work, Window window,
                       std::span<const Extent> places, Track track);
  void list_arguments(const DeviceJob& job, const Work& work, Window window,
                      std::span<const Extent> places);
  void aim_at_piece(const DeviceJob& job, const Variant& variant, Launch& launch);
  void choose_form(Reservation& task, const Occasion& occasion, const Variant& variant,
                   Launch& launch);
  /// Here they are those that the work reduces into, and then their copies.
  EventPtr combine(const Work& work, std::size_t queue, std::span<const Extent> places,
                   Track track);
  Watch& watch_for(Reservation& task);

  // In launch_batch.cpp.
  EventPtr launch_member(Reservation& task, const Batch::Member& member, std::size_t round,
                         Track track);
  EventPtr launch_members(Reservation& task, Track track);
  EventPtr launch_batch(Reservation& task, Track track);
  BatchGraph& find_graph(const Reservation& task);
  [[nodiscard]] bool tests_apart(const Reservation& task) const;

  DeviceContext& context_;
  Alarms& alarms_;
  Gate gate_;
  Chores chores_{context_, gate_};
  bool touched_ = false;
  std::vector<Extent> extents_;
  std::vector<LaunchArgument> arguments_;
  std::vector<LaunchArgument> late_;  ///< the buffers of `value_of`, for a driver's code
  Extent count_;
  std::vector<std::uint64_t> cells_;
  Setting setting_;
  std::vector<std::uint64_t> places_;
  std::vector<std::byte> values_;
  std::list<BatchGraph> graphs_;  ///< most recently used first
  BatchGraph* started_ = nullptr;
};

}  // namespace ceria::detail
