#pragma once

#include "TaskManager/run/share_plan.hpp"

namespace ceria::detail {

/// The choice of a processor for one run of a task, and what the cost model learns from it.
class Placement {
 public:
  enum class Outcome : std::uint8_t {
    placed,   ///< on `processor()`
    shared,   ///< as the plan says
    parked,   ///< the latch is held until a cost is known; ask again then
    nowhere,  ///< all its devices are lost, or have refused it
  };

  /// `latch` is null for a task that others may be waiting for on their stacks. A piece has no
  /// costs of its own, and follows its data.
  Outcome choose(const Demand& task, SharePlanner& planner, Latch* latch, bool is_piece,
                 SharePlan& plan);
  /// The run is over. Its `elapsed` nanoseconds are recorded, if there are any.
  void end(const Demand& task, std::int64_t elapsed) noexcept;

  [[nodiscard]] Processor processor() const { return processor_; }
  /// Null unless the run is to be learned from.
  [[nodiscard]] KernelCost* cost() const { return cost_; }
  [[nodiscard]] bool timed() const { return timed_; }
  /// Nanoseconds; 0 if unknown.
  [[nodiscard]] std::int64_t expected() const { return expected_; }

 private:
  void force(const Demand& task, Processor processor, bool is_piece);
  Outcome compare(const Demand& task, Offers& offers, Latch* latch);
  void assign(const Demand& task, const Offer& offer);
  [[nodiscard]] std::atomic<std::int64_t>& backlog(Processors& processors) const;

  KernelCost* cost_ = nullptr;
  std::int64_t expected_ = 0;  ///< what it has added to a backlog
  std::int64_t due_ = 0;       ///< when it should be done, if that is to be checked
  std::uint8_t processor_ = cpu_processor;
  bool timed_ = false;
  bool trial_ = false;  ///< it was placed to learn its cost there
};

/// Where a recorded task should run in a long replay.
struct Preference {
  Accelerator* device = nullptr;  ///< set if all of it belongs on this one
  bool certain = true;            ///< false while a cost is still to be measured
  bool light = false;             ///< any device runs it in less than a round trip
};
Preference preference_of(const Demand& task);

/// Whether a split task that runs on one device needs no pieces there.
bool runs_whole(const Demand& task, const Accelerator& device);

}  // namespace ceria::detail
