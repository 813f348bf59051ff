#pragma once

#include "Gpu/device_heap.hpp"
#include "Gpu/launcher.hpp"
#include "Gpu/transfers.hpp"
#include "TaskManager/coherence/directory.hpp"

#include <vector>

namespace ceria::detail {

/// A task whose device memory is pinned, and which is not enqueued yet.
struct Reservation {
  DeviceJob* job = nullptr;
  Blocks blocks;
  std::uint64_t faults = 0;  ///< of its blocks, when it made its plan
  std::size_t queue = 0;
  std::shared_ptr<Watch> watch;  ///< once it is enqueued, if it has checks
  bool uploads = false;
  bool in_place = false;  ///< its data is in place, and the directory needs no news of it
};

/// Puts one task into a queue: its inputs first, then its launch behind all that it conflicts
/// with. Only the device's thread calls.
class Issuer {
 public:
  Issuer(DeviceContext& context, DeviceHeap& heap, Transfers& transfers, Alarms& alarms)
      : context_(context), heap_(heap), transfers_(transfers), launcher_(context, alarms) {}

  /// Chooses the task's queue, and starts bringing its inputs into its blocks.
  void load(Reservation& task);

  /// Whether all the task's uploads are enqueued, or have failed.
  static bool is_loaded(const Reservation& task);

  /// Enqueues a loaded task and tells the directory of its writes, or fails it. Returns a
  /// failure instead if that left the outputs untouched, so that the task can run elsewhere.
  FailurePtr issue(Reservation& task);

 private:
  [[nodiscard]] bool follows_queue(const Reservation& task, std::size_t queue) const;
  [[nodiscard]] std::size_t choose_queue(const Reservation& task) const;
  void move_within(std::size_t queue, DeviceBlock& block, const Directory::Move& move);
  bool order_after_others(const Reservation& task);
  void launch(const Reservation& task);
  void note_launch(const Reservation& task, EventPtr event, Queues::Timing timing);
  void commit_writes(const Reservation& task);
  void end_reductions(const Reservation& task);
  void fetch_copy(DeviceJob& job, DeviceBlock& block, std::size_t reduction);

  DeviceContext& context_;
  DeviceHeap& heap_;
  Transfers& transfers_;
  Launcher launcher_;
  std::vector<Directory::Move> moves_;
  std::size_t last_queue_ = 0;
};

}  // namespace ceria::detail
