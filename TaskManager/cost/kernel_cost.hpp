#pragma once

#include "TaskManager/base/latch.hpp"
#include "TaskManager/base/spin_lock.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace ceria::detail {

/// The CPU is processor 0, and the accelerators follow.
using Processor = std::size_t;
inline constexpr Processor cpu_processor = 0;

/// One kernel's measured time on each processor, by the size of the task. On the CPU that is the
/// sum over all workers. All members need `lock`.
class KernelCost {
 public:
  /// The samples for sizes of one power of two.
  struct Point {
    double size = 0;
    double time = 0;
    std::uint32_t samples = 0;
  };
  using Points = std::array<Point, 64>;

  struct Estimate {
    double time = 0;   ///< 0 if there is no sample at all
    double floor = 0;  ///< the least that it might turn out to be
    bool known = false;
    bool on_trial = false;
  };

  explicit KernelCost(std::size_t processors) : curves_(processors) {}

  /// `transfers` is what a run there would take beyond the kernel's own time.
  [[nodiscard]] Estimate estimate(Processor processor, double size, double transfers = 0) const;
  void record(Processor processor, double size, double time);

  /// Whether this run should be timed, when nothing else speaks for it.
  bool wants_sample(Processor processor) { return curves_[processor].runs++ % 512 == 0; }

  /// Counts the tasks placed on a processor only to learn its cost.
  void count_trial(Processor processor, int change) { curves_[processor].trials += change; }

  /// How much later than promised a task that must fetch its data ends there. On a busy host the
  /// threads that feed a device wait for cores, which no time stamp of the device shows. On the CPU
  /// it is what is lost to data that keeps going back to a device.
  [[nodiscard]] double lateness(Processor processor) const { return curves_[processor].lateness; }
  void record_lateness(Processor processor, double late, double weight) {
    curves_[processor].lateness += weight * (late - curves_[processor].lateness);
  }

  /// How much longer than expected a loop takes when it is shared between processors.
  [[nodiscard]] double sharing_penalty(double size) const;
  void record_sharing(double size, double ratio, double weight);

  Points& points(Processor processor) { return curves_[processor].points; }

  SpinLock lock;
  std::vector<Latch*> parked;  ///< held until the first trial ends
  bool changed = false;

 private:
  struct Curve {
    Points points;
    std::uint64_t runs = 0;
    int trials = 0;
    int surprises = 0;
    double unwatched = 0;  ///< the time the kernel has spent elsewhere since its last sample here
    double patience = 1;
    double lateness = 0;
  };

  void doubt_others(Processor processor);

  std::vector<Curve> curves_;
  std::array<float, 64> extra_sharing_{};
  double latest_ = 0;
  std::uint64_t samples_ = 0;
  std::uint64_t next_doubt_ = 0;
};

}  // namespace ceria::detail
