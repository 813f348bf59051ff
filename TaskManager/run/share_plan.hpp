#pragma once

#include "TaskManager/run/offer.hpp"

#include <array>

namespace ceria::detail {

/// One processor's part of a split task.
struct Share {
  Processor processor = cpu_processor;
  Window window;
  double per_index = 0;  ///< expected nanoseconds; 0 if unknown
  double latency = 0;
};

/// How a split task starts out. With no shares, it is placed like any other task.
struct SharePlan {
  SmallVector<Share, 4> shares;
  bool stealing = false;  ///< idle processors take over; otherwise pieces stay with their data
  double expected = 0;    ///< 0 if unknown
};

/// Cuts loops in proportion to the processors' rates, and remembers the cuts of repeated steps.
class SharePlanner {
 public:
  /// `offers` are priced, and there are at least two.
  SharePlan plan(const Demand& task, KernelCost& cost, const Offers& offers);

  /// The plan that `plan` would make if nothing were remembered. All costs are measured.
  static SharePlan balance(const Demand& task, const Offers& offers, double penalty);

 private:
  struct Layout {
    std::size_t extent = 0;
    SharePlan plan;
    std::uint64_t age = 0;
    std::uint64_t used = 0;
  };

  Mutex mutex_;
  std::array<Layout, 8> layouts_ CERIA_GUARDED_BY(mutex_);
  std::uint64_t clock_ CERIA_GUARDED_BY(mutex_) = 0;
};

}  // namespace ceria::detail
