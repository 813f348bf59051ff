#pragma once

#include "TaskManager/base/tuning.hpp"

#include <algorithm>
#include <atomic>

namespace ceria::detail {

/// A running estimate of bytes per nanosecond. One thread observes; any may read.
class Rate {
 public:
  explicit Rate(double guess) : value_(guess) {}

  [[nodiscard]] double get() const { return value_.load(std::memory_order_relaxed); }
  void guess(double value) { value_.store(value, std::memory_order_relaxed); }

  /// Disturbances only ever slow a copy down, so a fast sample counts for more than a slow one.
  void observe(double bytes, double nanoseconds) {
    if (nanoseconds > 0) {
      const double sample = std::clamp(bytes / nanoseconds, get() / 2, get() * 2);
      guess(get() + (sample - get()) / (sample > get() ? 4 : 8));
    }
  }

 private:
  std::atomic<double> value_;
};

/// How fast data moves between the host and one device.
struct Link {
  Rate up{tuning::link_rate};
  Rate down{tuning::link_rate};
  Rate staging{tuning::staging_rate};  ///< between ordinary memory and the stage buffers
};

}  // namespace ceria::detail
