#pragma once

#include "Gpu/device_heap.hpp"
#include "Gpu/launcher.hpp"
#include "Gpu/transfers.hpp"
#include "TaskManager/coherence/directory.hpp"

#include <vector>

namespace ceria::detail {

/// Puts one task into a queue: its inputs first, then its launch behind all that it conflicts
/// with. Only the device's thread calls.
class Issuer {
 public:
  Issuer(DeviceContext& context, DeviceHeap& heap, Transfers& transfers, Alarms& alarms)
      : context_(context),
        heap_(heap),
        transfers_(transfers),
        alarms_(alarms),
        launcher_(context, alarms) {}

  /// Chooses the task's queue, and starts bringing its inputs into its blocks.
  void load(Reservation& task);

  /// Whether all the task's uploads are enqueued, or have failed.
  static bool is_loaded(const Reservation& task);

  /// Enqueues a loaded task, or a stretch of its loop, and tells the directory of its writes, or
  /// fails it. Returns a failure instead if that left the outputs untouched, so that the task can
  /// run elsewhere.
  FailurePtr issue(Reservation& task);

 private:
  [[nodiscard]] bool follows_queue(const Reservation& task, std::size_t queue) const;
  [[nodiscard]] std::size_t choose_queue(const Reservation& task) const;
  void move_within(std::size_t queue, DeviceBlock& block, const Directory::Move& move);
  bool order_after_others(const Reservation& task);
  void launch(Reservation& task);
  void note_launch(const Reservation& task, EventPtr event, Queues::Timing timing);
  void commit_writes(const Reservation& task);
  void end_reductions(const Reservation& task);
  void fetch_copy(DeviceJob& job, DeviceBlock& block, std::size_t reduction);

  DeviceContext& context_;
  DeviceHeap& heap_;
  Transfers& transfers_;
  Alarms& alarms_;
  Launcher launcher_;
  std::vector<Directory::Move> moves_;
  std::size_t last_queue_ = 0;
};

}  // namespace ceria::detail
