#pragma once

#include "examples/columns/plan.hpp"
#include "examples/columns/tallies.hpp"

#include <ceria/ceria.hpp>

#include <memory>
#include <mutex>
#include <vector>

namespace columns {

/// The exact half of a query: CPU tasks that join candidates' codes to their residuals, drop the
/// false ones, and group, multiply and fold the others. Its tasks keep it alive.
class Refinement : public std::enable_shared_from_this<Refinement> {
 public:
  Refinement(const Query& query, bool on_device);
  ~Refinement();

  [[nodiscard]] const Plan& plan() const { return plan_; }

  /// Submits the refinement of a batch, to be shared by the workers. Sure candidates need codes
  /// only for the plan's operands. One thread calls this at a time.
  void submit(ceria::TaskManager& manager, Kind kind,
              const std::vector<ceria::Buffer<std::uint32_t>>& batch, int priority);

  /// Refines every row of the table, with the host's copy of the approximations.
  void refine_all(ceria::TaskManager& manager);

  /// Adds groups that need no refinement.
  void add(const Groups& groups);

  /// Waits for the tasks, and gives the answer once.
  Result finish();

 private:
  class Worker;

  /// Lends `use` a worker that no other thread has.
  template <class Use>
  void with_worker(Use use);

  const Plan plan_;
  std::vector<ceria::Buffer<const std::uint64_t>> residuals_;  // for each input
  std::vector<ceria::Task> tasks_;
  Groups groups_;

  std::mutex mutex_;  // guards idle_
  std::vector<std::unique_ptr<Worker>> idle_;
};

}  // namespace columns
