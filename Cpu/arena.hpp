#pragma once

#include "Cpu/topology.hpp"
#include "TaskManager/executor.hpp"

#include <cstddef>
#include <memory>

namespace ceria::detail {

/// Exactly `threads` threads on a oneTBB arena of their own. They sleep while it is empty, and
/// help with any oneTBB algorithm that a task calls.
class Arena {
 public:
  Arena(const Topology& topology, std::size_t threads);
  ~Arena();

  void enqueue(Job& job);

  /// Whether the calling thread is one of this arena's own.
  [[nodiscard]] bool owns_thread() const;

  /// Joins the threads. Every job has started.
  void stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ceria::detail
