#pragma once

#include "Gpu/device.hpp"
#include "TaskManager/base/persist.hpp"
#include "TaskManager/base/tuning.hpp"

#include <array>
#include <cstdint>
#include <deque>
#include <functional>

namespace ceria::detail {

inline constexpr std::size_t most_queues = tuning::compute_queues + 2;

/// The operations that last used a piece of device memory, by their numbers in each queue.
struct Hazards {
  std::array<std::uint64_t, most_queues> used{};
  std::size_t writer = 0;  ///< a queue
  std::uint64_t written = 0;
};

/// A device's command queues: one for uploads, one for large downloads, and the rest for kernels,
/// or a single one for all. Each numbers its operations from 1, and gets events only where
/// something waits. Only the device's thread calls. A failure here means that the device is lost.
class Queues {
 public:
  using Timing = std::function<void(Interval)>;

  static std::size_t count_for(std::size_t stages);
  Queues(Device& device, std::size_t count) : device_(device), count_(count) {}

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::size_t upload() const { return count_ == 1 ? 0 : count_ - 2; }
  [[nodiscard]] std::size_t download() const { return count_ - 1; }
  /// The queues of kernels come first.
  [[nodiscard]] std::size_t compute_count() const { return count_ == 1 ? 1 : count_ - 2; }
  [[nodiscard]] std::size_t least_busy() const;

  /// Makes the next operation of `queue` follow operation `number` of `other`.
  /// Returns whether that takes a new wait.
  bool follow(std::size_t queue, std::size_t other, std::uint64_t number);
  /// The same for what last wrote the memory, and before a write for its readers too. The memory
  /// counts as a whole: OpenCL leaves it undefined to use parts of it from two queues at once.
  bool prepare(std::size_t queue, const Hazards& hazards, bool write);

  /// Counts an operation that was just enqueued, with its event if any, and returns its number.
  /// `timing` is called when a timed event is reached.
  std::uint64_t note(std::size_t queue, EventPtr event, Timing timing = nullptr);
  [[nodiscard]] std::uint64_t latest(std::size_t queue) const { return lanes_[queue].issued; }
  /// Enters the queue's latest operation as a user of the memory.
  void stamp(std::size_t queue, Hazards& hazards, bool write) const;

  /// Whether the queue's next operation should have an event, for want of one in a long while.
  [[nodiscard]] bool overdue(std::size_t queue) const {
    return lanes_[queue].issued - lanes_[queue].marked >= tuning::launches_per_event;
  }
  /// Makes sure that the end of every queue will be seen.
  void seal();
  /// Returns whether any operation has newly ended.
  bool poll();

  [[nodiscard]] bool reached(std::size_t queue, std::uint64_t number) const {
    return number <= lanes_[queue].reached;
  }
  [[nodiscard]] bool idle(const Hazards& hazards) const;
  [[nodiscard]] bool idle() const;

  /// Forgets everything in flight.
  void abandon();

 private:
  struct Mark {
    std::uint64_t number;
    EventPtr event;
    Timing timing;
  };
  struct Lane {
    std::uint64_t issued = 0;
    std::uint64_t marked = 0;
    std::uint64_t reached = 0;
    std::array<std::uint64_t, most_queues> followed{};
    Sure<std::deque, Mark> marks;
  };

  void mark(std::size_t queue, EventPtr event, Timing timing);

  Device& device_;
  const std::size_t count_;
  std::array<Lane, most_queues> lanes_;
};

}  // namespace ceria::detail
