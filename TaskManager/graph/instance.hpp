#pragma once

#include "TaskManager/graph/planner.hpp"
#include "TaskManager/node/node.hpp"

#include <atomic>
#include <functional>
#include <vector>

namespace ceria::detail {

/// Nodes that run a plan over and over, with fixed edges within a round and to the next, so that
/// there is no barrier between rounds. A node is used again once it is done, so a plan that uses
/// devices has several copies in turn: the device then never waits for the host.
class Instance final : public Observer {
 public:
  /// Called with the last release, and then with the last completion.
  using Callback = void (*)(Node& owner, bool ending_job);

  /// What one step runs. For a join, neither is set.
  struct Content {
    const Item* item = nullptr;
    const PlannedBatch* batch = nullptr;
  };
  /// `before` is the node of the step before, if that has one.
  using MakeNode = std::function<NodePtr<>(Content content, Node* before)>;

  Instance(Data& data, const Sequence& sequence, PlanPtr how, std::size_t count, MakeNode make);
  ~Instance();

  /// What a round of the run needs.
  struct Run {
    Node* owner = nullptr;  ///< gets the first failure
    std::size_t rounds = 1;
    std::size_t repeat = 1;    ///< of each batch, in each round
    std::size_t expected = 1;  ///< rounds that the data is likely to stay for
    Callback released = nullptr;
    Callback done = nullptr;
    bool skipped = false;      ///< the owner has failed, and every step with it
    bool* declined = nullptr;  ///< set if a device gives a loop back, which then runs no round
    ParamValues params{};
    std::uint64_t* traced = nullptr;  ///< a trace's number for the owner's latest run
  };
  void begin(const Run& run) noexcept;
  /// The run that a step's node is part of.
  static const Run& run_of(const Node& node) { return static_cast<Instance*>(node.observer)->run_; }

  Node& owner() override { return *run_.owner; }
  void on_released(Node& node, bool ending_job) override;
  void on_done(Node& node, bool ending_job) override;
  bool delays_for_tail(Node& task, Latch& latch) override;
  std::uint64_t trace_number(const Node& node) override;

  /// Calls `visit(item, held)` for the items that have yet to run, earlier ones first. `held` says
  /// that it cannot start before the running `node` ends.
  void list_held_up(const Node& node, const std::function<void(const Item&, bool)>& visit) const;

  const PlanPtr plan;
  const std::size_t copies;
  std::atomic<bool> busy{false};

 private:
  /// A plain task runs as its step, and gets a node only when something unusual happens.
  struct alignas(2 * cache_line) Step : Job {
    std::atomic<std::uint32_t> gate{0};  ///< what its next run still waits for
    std::atomic<bool> skipped{false};
    std::atomic<std::size_t> round{0};  ///< of its next run
    FailurePtr cause;
    Latch* watcher =
        nullptr;  ///< of a tail: waits until only the tail's own task is left in `gate`

    // Never written while the instance runs.
    alignas(cache_line) Instance* instance = nullptr;
    NodePtr<> node;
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
    std::uint8_t own_edges = 0;  ///< of a tail: from its task, within a round
    bool counted = false;        ///< the end of its last run does not follow from another step's
  };

  /// A step that follows another, with what to fetch for it while the other runs.
  struct Successor {
    Step* step;
    const void* function;
    const void* successors;
    const void* output;  ///< null unless it is likely to run on the same worker
  };

  static constexpr std::uint32_t watched = 1U << 31;  ///< in a `gate`

  Wiring wire(const Sequence& sequence);
  void link(std::vector<Edge> edges);
  Node& node_of(Step& step);
  /// Gives a step's node what it takes from the run.
  Node& prime(Step& step);
  void pass(Step& step, Handover handover);
  void pass_all(std::uint32_t begin, std::uint32_t end, bool ending_job);
  void start_step(Step& step, Handover handover);
  static void run_step(Job& job) noexcept;
  void end_step(Step& step, bool ending_job);
  void count_released(bool ending_job);
  void count_done(bool ending_job);

  // In instance_trace.cpp.
  [[nodiscard]] std::uint64_t number_of(std::size_t round, std::size_t slot) const;
  void trace_run(trace::Tracer& tracer);
  void trace_step(trace::Tracer& tracer, const Step& step) const;

  Data& data_;
  const MakeNode make_;
  Run run_;
  FloatMode float_mode_ = FloatMode::current();  ///< of whoever asked for the replay
  std::uint64_t trace_number_ = 0;
  std::size_t width_ = 0;          ///< steps in one copy
  std::vector<Content> contents_;  ///< of those
  std::vector<Step> steps_;
  std::vector<Successor> successors_;
  std::vector<Step*> roots_;
  std::size_t counted_ = 0;  ///< in one copy
  alignas(2 * cache_line) std::atomic<std::size_t> unreleased_{0};
  std::atomic<std::size_t> unfinished_{0};
};

}  // namespace ceria::detail
