#pragma once

#include "TaskManager/graph/batch.hpp"
#include "TaskManager/graph/edges.hpp"
#include "TaskManager/task/node.hpp"

#include <atomic>
#include <memory>
#include <vector>

namespace ceria::detail {

class Recording;
namespace trace {
class Tracer;
}

/// How a recording's tasks are run: each by itself, or as part of one of these batches.
struct ReplayPlan {
  Window tasks;
  std::vector<std::shared_ptr<Batch>> batches;  ///< in order

  /// Whether one batch is all there is.
  [[nodiscard]] bool fused() const {
    return batches.size() == 1 && batches[0]->tasks.size() == tasks.size();
  }
};

/// Nodes that run a plan over and over, with fixed edges within a round and to the next, so that
/// there is no barrier between rounds. A node is used again once it is done, so a plan that uses
/// devices has several copies in turn: the device then never waits for the host.
class Instance final : public Observer {
 public:
  /// Called with the last release, and then with the last completion.
  using Callback = void (*)(Node& owner, bool ending_job);

  Instance(Recording& recording, std::shared_ptr<const ReplayPlan> how, std::size_t count);

  /// What a round of the run needs.
  struct Run {
    Node* owner = nullptr;  ///< gets the first failure
    std::size_t rounds = 1;
    std::size_t repeat = 1;    ///< of each batch, in each round
    std::size_t expected = 1;  ///< rounds that the data is likely to stay for
    Callback released = nullptr;
    Callback done = nullptr;
    bool skipped = false;  ///< the owner has failed, and every step with it
  };
  void begin(const Run& run);

  Node& owner() override { return *run_.owner; }
  void on_released(Node& node, bool ending_job) override;
  void on_done(Node& node, bool ending_job) override;

  const std::shared_ptr<const ReplayPlan> plan;
  const std::size_t copies;
  std::atomic<bool> busy{false};

 private:
  /// A plain task runs as its step, and leaves its node alone unless something unusual happens.
  struct alignas(2 * cache_line) Step : Job {
    std::atomic<std::uint32_t> gate{0};  ///< what its next run still waits for
    std::atomic<bool> skipped{false};
    std::size_t round = 0;  ///< of its next run
    FailurePtr cause;

    // Never written while the instance runs.
    alignas(cache_line) Instance* instance = nullptr;
    NodePtr node;
    Invoke invoke = nullptr;  ///< set if it is plain
    void* function = nullptr;
    /// In `successors_`: those of this round, then its `wait_for`s, then those of the next round.
    std::uint32_t first = 0;
    std::uint32_t strict = 0;
    std::uint32_t back = 0;
    std::uint32_t end = 0;
    std::uint32_t first_gate = 0;
    std::uint32_t later_gate = 1;  ///< its own last run among them
    std::uint32_t copy = 0;
    bool counted = false;  ///< the end of its last run does not follow from another step's
  };

  /// A step that follows another, with what to fetch for it while the other runs.
  struct Successor {
    Step* step;
    const void* function;
    const void* successors;
    const void* output;  ///< null unless it is likely to run on the same worker
  };

  void link(std::vector<Edge> edges);
  void pass(Step& step, Handover handover);
  void pass_all(std::uint32_t begin, std::uint32_t end, bool ending_job);
  void start_step(Step& step, Handover handover);
  static void run_step(Job& job) noexcept;
  void end_step(Step& step, bool ending_job);
  void count_released(bool ending_job);
  void count_done(bool ending_job);

  // In trace/hooks.cpp.
  void trace_run(trace::Tracer& tracer);
  void trace_step(trace::Tracer& tracer, const Step& step) const;

  Core& core_;
  Run run_;
  std::uint64_t trace_number_ = 0;
  std::size_t width_ = 0;  ///< steps in one copy
  std::vector<Step> steps_;
  std::vector<Successor> successors_;
  std::vector<Step*> roots_;
  std::size_t counted_ = 0;  ///< in one copy
  alignas(2 * cache_line) std::atomic<std::size_t> unreleased_{0};
  std::atomic<std::size_t> unfinished_{0};
};

}  // namespace ceria::detail
