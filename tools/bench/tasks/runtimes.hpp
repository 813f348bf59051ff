#pragma once

// Each runtime's way to do the suite's work.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "tasks/task_graph.hpp"

namespace bench::tasks {

/// A runtime with one thread for each point of a graph.
class Runtime {
 public:
  explicit Runtime(TaskGraph& graph) : graph_(graph) {}
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  virtual ~Runtime() = default;

  /// Submits the graph's tasks and waits for them. This alone is timed.
  virtual void run() = 0;

  /// Checks the last run, and clears up after it.
  virtual void finish() {
    graph_.verify([this](int index) { return graph_.cells()[index]; });
  }

 protected:
  TaskGraph& graph_;
};

using MakeRuntime = std::unique_ptr<Runtime>(TaskGraph& graph);
MakeRuntime ceria_inferred, ceria_replayed, taskflow_async, taskflow_rerun, tbb_flow_graph,
    openmp_depend, starpu_inferred;

/// Counts tasks without making their threads share a cache line.
class Tally {
 public:
  void add() {
    static std::atomic<unsigned> threads = 0;
    thread_local const unsigned mine = threads++ % slot_count;
    slots_[mine].count.fetch_add(1, std::memory_order_relaxed);
  }

  /// The count since the last call.
  std::size_t take() {
    std::size_t sum = 0;
    for (Slot& slot : slots_) {
      sum += slot.count.exchange(0);
    }
    return sum;
  }

 private:
  static constexpr unsigned slot_count = 64;
  struct alignas(128) Slot {
    std::atomic<std::size_t> count = 0;
  };
  std::array<Slot, slot_count> slots_;
};

/// Runs `count` tasks that only add to the tally, each after the one before if `chained`.
using EmptyTasks = std::function<void(std::size_t count, bool chained, Tally& tally)>;
EmptyTasks ceria_empty_tasks(int threads);
EmptyTasks taskflow_empty_tasks(int threads);

/// The body of the parallel loops.
void add_one(std::span<float> values);

/// Calls `add_one` on all of `values` in parallel, `repeats` times, waiting after each.
using ParallelLoop = std::function<void(std::span<float> values, int repeats)>;
ParallelLoop ceria_loop(int threads);
ParallelLoop tbb_loop(int threads);

}  // namespace bench::tasks
