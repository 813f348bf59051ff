#pragma once

#include "Gpu/device_context.hpp"
#include "TaskManager/device/work.hpp"

#include <memory>
#include <vector>

namespace ceria::detail {

/// An alarm, and the launches that have been given it.
struct Watch {
  /// Whether a loop has ended, as far as the host has heard.
  [[nodiscard]] bool is_over() const { return std::atomic_ref(alarm.report->over).load() != 0; }

  Alarm alarm;
  std::vector<const Work*> launches;
};

/// A device's alarms, by which launches tell of a fault or of a loop's end. Only the device's
/// thread calls.
class Alarms {
 public:
  explicit Alarms(DeviceContext& context) : context_(context) {}

  /// Makes sure that `take` needs no call of the device, and that the queue's next operation finds
  /// all alarms clear.
  void prepare(std::size_t queue);
  /// The alarm is free again when the last owner lets go. No queued work may then use it.
  std::shared_ptr<Watch> take();
  /// Has the report follow the queue's operations so far, unless its kernels write that themselves.
  void fetch(const Watch& watch, std::size_t queue);

  /// For a job whose launches have ended: the failure of the first that had a fault, or null.
  FailurePtr read(const Watch& watch, const DeviceJob& job);

 private:
  [[nodiscard]] bool reaches_host() const { return context_.accelerator.runs_own_code(); }
  void clear(Extent flags);

  DeviceContext& context_;
  std::vector<std::unique_ptr<Resource>> memory_;
  std::vector<Alarm> free_;  ///< has room for all
  Hazards cleared_;
};

}  // namespace ceria::detail
