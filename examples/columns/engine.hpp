#pragma once

#include "examples/columns/query.hpp"
#include "examples/columns/tuning.hpp"

#include <ceria/ceria.hpp>

#include <functional>
#include <memory>

namespace columns {

/// Runs queries: approximately on a manager's devices, and exactly on its CPU workers.
/// Any number of threads may use one engine at once. It must not outlive the manager.
///
///     const Result result = engine.run({.where = {{quantity, 1, 23}},
///                                       .aggregates = {sum(price * discount)}});
///
/// A query that cannot run throws `std::invalid_argument`. Without a device the CPU scans every
/// row, and an estimate's bounds are the exact values.
class Engine {
 public:
  using Preview = std::function<void(const Estimate&)>;

  explicit Engine(ceria::TaskManager& manager, const Tuning& tuning = {});
  ~Engine();

  /// The bytes of approximations that can stay on the devices beside a query's scratch memory.
  [[nodiscard]] std::size_t budget() const;

  /// The exact answer. `preview` is called on this thread as soon as the devices are done, while
  /// the workers still refine.
  Result run(const Query& query, const Preview& preview = {});

  /// The approximate answer alone, for which no residual is read.
  Estimate estimate(const Query& query);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace columns
