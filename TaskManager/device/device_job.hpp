#pragma once

#include "TaskManager/base/failure.hpp"
#include "TaskManager/base/float_mode.hpp"
#include "TaskManager/base/latch.hpp"
#include "TaskManager/base/small_vector.hpp"
#include "TaskManager/device/batch.hpp"
#include "TaskManager/device/pieces.hpp"

#include <atomic>
#include <string>

namespace ceria::detail {

class Accelerator;

/// Where an operation stands on its device.
struct QueuePosition {
  std::size_t queue = 0;
  std::uint64_t number = 0;  ///< 0 until it is enqueued
};

/// A piece of work for a device, and how the device answers. It is *started*, and then either
/// *refused*, or *issued* and later *done*. One that does not start is *skipped*.
class DeviceJob {
 public:
  enum class Operation : std::uint8_t {
    launch,   ///< of `work`, for `window`
    combine,  ///< the reductions of `work`: `data` has their buffers, and then their copies
    batch,    ///< `repeat` runs of `batch`, or at most so many if that has a flag
    touch,    ///< only brings `data` here, behind `mark` if there is one
  };

  /// The device holds this while the job's data is elsewhere. The job comes again afterwards.
  virtual Latch& latch() = 0;
  /// False if it has failed or was cancelled. It may be asked again.
  virtual bool on_start() = 0;
  [[nodiscard]] virtual bool is_failing() const = 0;
  virtual void on_failure(const FailurePtr& failure) = 0;
  virtual void on_skipped() = 0;
  /// Its outputs are untouched. `failure` is null if its input is spoiled, and only some of it may
  /// be skipped for that.
  virtual void on_refused(const FailurePtr& failure) = 0;
  /// It is enqueued, and later work may follow. `on_done` comes once, and once more for each
  /// `on_fetching`.
  virtual void on_issued() = 0;
  virtual void on_done() = 0;

  /// Whether something is likely to wait for its end. It may also fetch ahead what follows it.
  [[nodiscard]] virtual bool is_awaited() const { return true; }

  /// For a launch that reduces: the buffers that its copies are to become, on the device.
  /// If there are none, each copy is fetched and handed over, by its place among the reductions.
  virtual DataAccesses keep_copies() { return {}; }
  virtual void on_fetching() {}
  virtual void on_fetched(std::size_t /*reduction*/, const std::byte* /*copy*/) {}

  /// Whether the device with this index takes the late arguments of `work` from its own memory. If
  /// not, the host's has them.
  [[nodiscard]] bool reads_late(std::size_t index) const {
    return batch != nullptr || (!is_piece && work->read_late.contains(index));
  }

  /// For messages and traces.
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::uint64_t number() const = 0;

  Accelerator* device = nullptr;  ///< where it is to run; null for the host
  Operation operation = Operation::launch;
  bool is_piece = false;  ///< one of several launches of `work`
  bool is_brief = false;  ///< it is known to take less time than going to another queue does
  bool timed = false;     ///< `elapsed` is wanted
  int urgency = 0;
  FloatMode native_mode = FloatMode::current();  ///< for the program's code that it calls
  std::uint64_t rank = 0;  ///< among jobs of one urgency, the lowest goes first
  DataAccesses data;
  const Work* work = nullptr;
  Window window;
  ParamValues params;
  const Batch* batch = nullptr;
  std::size_t repeat = 1;
  const void* mark = nullptr;             ///< from `Accelerator::mark_stream`
  SmallVector<QueuePosition, 1> follows;  ///< beside what its data calls for

  // Set by the device.
  QueuePosition position;
  std::atomic<std::int64_t> elapsed{0};

 protected:
  ~DeviceJob() = default;
};

}  // namespace ceria::detail
