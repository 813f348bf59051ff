#pragma once

#include "examples/columns/plan.hpp"
#include "examples/columns/tallies.hpp"

#include <ceria/ceria.hpp>

#include <memory>
#include <mutex>

namespace columns {

/// The shape of a batch of candidates, all of one kind.
struct BatchShape {
  Kind kind = Kind::doubtful;
  std::size_t count = 0;
  std::size_t stride = 0;
  std::size_t inputs = 0;  ///< those that it has codes for

  /// Where an input's codes start.
  [[nodiscard]] std::size_t codes_at(std::size_t input) const { return (1 + input) * stride; }
};

/// The exact half of a query: CPU tasks that join candidates' codes to their residuals, drop the
/// false ones, and group, multiply and fold the others. Its tasks keep it alive.
class Refinement : public std::enable_shared_from_this<Refinement> {
 public:
  Refinement(const Query& query, bool on_device);

  [[nodiscard]] const Plan& plan() const { return plan_; }

  /// Submits the refinement of a batch, to be shared by the workers.
  void submit(ceria::TaskManager& manager, const ceria::Buffer<std::uint32_t>& batch,
              BatchShape shape);

  /// Refines every row of the table, with the host's copy of the approximations.
  void refine_all(ceria::TaskManager& manager);

  /// Adds groups that need no refinement.
  void add(const Groups& groups);

  /// Waits for the tasks.
  Result finish();

 private:
  class Worker;

  const Plan plan_;
  std::vector<ceria::Task> tasks_;

  std::mutex mutex_;  // guards the members below
  Groups groups_;
  Result result_;
};

}  // namespace columns
