// A replay, and the kinds of node that its steps are.

#include "TaskManager/graph/replay.hpp"

#include "TaskManager/base/scratch.hpp"
#include "TaskManager/run/tail.hpp"

namespace ceria::detail {
namespace {

NodePtr<> make_step(Recording& recording, Instance::Content content, Node* before);

class TaskStep final : public TaskNode {
 public:
  TaskStep(Scheduler& owner, const Work& task) : TaskNode(owner) { take(task); }

 private:
  /// It is priced as it will run once its costs are known.
  [[nodiscard]] Demand demand() const override {
    Demand task = TaskNode::demand();
    task.rounds = Instance::run_of(*this).expected;
    task.replayed = true;
    return task;
  }
  void dispatch(Handover handover) override {
    params = Instance::run_of(*this).params;
    placed_ |= work->plain;
    TaskNode::dispatch(handover);
  }
};
static_assert(sizeof(TaskStep) <= 576);

/// A join among the steps. It fails if a task outside has, unless that is null.
class CheckStep final : public Node {
 public:
  CheckStep(Context& owner, const Node* outside) : Node(owner, {}), outside_(outside) {}
  [[nodiscard]] std::string label() const override { return "join"; }

 private:
  void dispatch(Handover /*handover*/) override {
    if (outside_ != nullptr && outside_->has(failed)) {
      fail(outside_->failure());
    }
    pass_through();
  }

  const Node* const outside_;
};
static_assert(sizeof(CheckStep) <= 256);

class RepeatStep final : public Replay {
 public:
  RepeatStep(Context& owner, const Repeat& loop) : Replay(owner), repeat_(loop) {
    recording_ = loop.body;
  }

 private:
  void dispatch(Handover handover) override {
    const Instance::Run& outer = Instance::run_of(*this);
    aim(*recording_, repeat_.rounds, outer.expected, outer.params);
    Replay::dispatch(handover);
  }

  const Repeat& repeat_;
};
static_assert(sizeof(RepeatStep) <= 384);

class BatchStep final : public DeviceNode {
 public:
  BatchStep(Recording& recording, const PlannedBatch& planned)
      : DeviceNode(recording.scheduler.data.context, {.task = true}),
        recording_(recording),
        items_(planned.items) {
    operation = Operation::batch;
    batch = planned.batch.get();
    device = planned.device;
    set_accesses(planned.batch->accesses);
  }
  [[nodiscard]] std::string label() const override { return "graph"; }

  void on_refused(const FailurePtr& /*cause*/) override {
    unfused_ = true;
    open(Handover::shared);
  }

 private:
  void dispatch(Handover /*handover*/) override {
    params = Instance::run_of(*this).params;
    repeat = Instance::run_of(*this).repeat;
    if (has(failing)) {
      unfused_ = false;
      pass_through();
    } else if (!unfused_) {
      send_to_device();
    } else if (batch->is_loop()) {
      *Instance::run_of(*this).declined = true;
      pass_through();
    } else {
      run_unfused();
    }
  }

  /// Runs the members one by one, since the device cannot take them as they are.
  void run_unfused() {
    Instance& members = recording_.instance(recording_.unfused(items_), repeat, make_step);
    Instance::Run rounds{this, repeat, 1, tuning::most_reuse};
    rounds.released = [](Node& owner, bool ending_job) { owner.drop_hold(ending_job); };
    rounds.done = [](Node& owner, bool ending_job) { owner.drop_part(ending_job); };
    rounds.params = params;
    start();
    add_part();
    members.begin(rounds);
  }

  void spoil_outputs() noexcept override {
    if (!unfused_) {
      recording_.scheduler.data.directory.spoil(accesses(), failure());
    }
  }
  void reset(bool all) noexcept override {
    DeviceNode::reset(all);
    unfused_ = false;
  }

  Recording& recording_;
  const Window items_;
  bool unfused_ = false;
};
static_assert(sizeof(BatchStep) <= 448);

NodePtr<> make_step(Recording& recording, Instance::Content content, Node* before) {
  Context& context = recording.scheduler.data.context;
  const Item* item = content.item;
  if (item == nullptr) {
    return content.batch != nullptr ? NodePtr<>(new BatchStep(recording, *content.batch))
                                    : NodePtr<>(new CheckStep(context, nullptr));
  }
  if (const auto* repeat = item->as<Repeat>()) {
    NodePtr<> step(new RepeatStep(context, *repeat));
    step->set_accesses(item->use.accesses);
    return step;
  }
  if (const auto* check = item->as<Checkpoint>()) {
    return NodePtr<>(new CheckStep(context, check->task.node()));
  }
  if (item->is_tail()) {
    NodePtr<Tail> tail(new Tail(recording.scheduler));
    tail->follow(*before, static_cast<TaskNode*>(before), item->use.accesses);
    return tail;
  }
  return NodePtr<>(new TaskStep(recording.scheduler, *item->work()));
}

}  // namespace

Replay::Replay(Context& owner)
    : Node(owner, {.task = true, .checked = true, .joinable = true, .opaque = true}) {}

void Replay::aim(Recording& recording, const Rounds& rounds, std::size_t reuse,
                 ParamValues params) {
  recording_ = &recording;
  left_ = rounds;
  on_device_ = declined_ = false;
  expected_ = reuse;
  params_ = params;
  probes_left_ = 6;
  traced_ = 0;
}

void Replay::dispatch(Handover /*handover*/) {
  flatten([](Node& node) { static_cast<Replay&>(node).begin(); });
}

void Replay::begin() noexcept {
  skipped_ = !start();
  for (const DataAccess& access : accesses()) {
    expected_ = std::max<std::size_t>(expected_, access.reuse);
  }
  expected_ = std::min<std::size_t>(left_.most, tuning::most_reuse) *
              std::min<std::size_t>(expected_, tuning::most_reuse);
  run_next();
}

void Replay::go_on(Node& owner) {
  static_cast<Replay&>(owner).flatten([](Node& node) { static_cast<Replay&>(node).run_next(); });
}

void Replay::Look::let_go() noexcept {
  if (--holds == 0) {
    go_on(replay);
  }
}

/// Starts the next stretch of rounds, which takes over the node's hold.
void Replay::run_next() noexcept {
  if (std::exchange(on_device_, false) && !declined_) {
    left_.most = 0;
  }
  try {
    if (left_.most != 0 && run_rounds()) {
      return;
    }
  } catch (...) {
    fail(current_failure());
  }
  if (left_.most != 0) {
    recording_->scheduler.data.directory.spoil(*recording_->data, failure());
  }
  end_rounds();
  drop_hold();
}

/// False while the flag is on its way home. One that is 0 leaves no rounds. A spoiled one tells
/// nothing of how many there were to be, so the loop is skipped as a whole.
bool Replay::look_at_flag() {
  const Directory::Outcome outcome = recording_->scheduler.data.directory.acquire(
      {&*left_.flag, 1}, nullptr, look_, Directory::Spoiled::stop);
  if (outcome.usable && outcome.spoiled) {
    fail(outcome.spoiled);
    skipped_ = true;
  } else if (outcome.usable) {
    const Span flag = span_of(*left_.flag);
    const auto is_set = [](std::byte part) { return part != std::byte{}; };
    left_.most = std::any_of(flag.data(), flag.data() + flag.size(), is_set) ? left_.most : 0;
  }
  return outcome.usable;
}

/// False if no round is to run after all.
bool Replay::run_rounds() {
  bool certain = true;
  PlanPtr plan = recording_->plan(expected_, certain);
  const bool probes = !certain && probes_left_ > 0 && left_.most > 1;
  const PlanPtr loop = left_.flag && !probes && !skipped_ && !declined_ && plan->fused()
                           ? recording_->as_loop(plan, *left_.flag)
                           : nullptr;
  if (left_.flag && !loop && !skipped_ && !look_at_flag()) {
    return true;
  }
  // Tasks with an `on_skip` must be skipped one by one: in every round, or in one of a loop.
  if (left_.most == 0 || (skipped_ && !recording_->handles_skips)) {
    return false;
  }
  left_.most = skipped_ && left_.flag ? 1 : left_.most;
  Instance::Run next{this, left_.flag ? 1 : left_.most, 1, expected_};
  next.skipped = skipped_;
  next.declined = &(declined_ = false);
  next.params = params_;
  next.traced = &traced_;
  next.released = [](Node& owner, bool /*ending_job*/) { go_on(owner); };
  next.done = [](Node& owner, bool ending_job) { owner.drop_part(ending_job); };
  if (loop) {
    plan = loop;
    next.repeat = left_.most;
  } else if (probes) {
    // One round is run to its end, so that the plan for the rest can use its times.
    --probes_left_;
    next.rounds = 1;
    next.released = [](Node& /*owner*/, bool /*ending_job*/) {};
    next.done = [](Node& owner, bool /*ending_job*/) {
      owner.drop_part();
      go_on(owner);
    };
  } else if (plan->fused()) {
    next.repeat = std::min(next.rounds, divide_up(tuning::graph_launches, plan->items.size()));
    next.rounds /= next.repeat;
  }
  Instance& instance = recording_->instance(plan, next.rounds, make_step);
  on_device_ = loop != nullptr;
  left_.most -= on_device_ ? 0 : next.rounds * next.repeat;
  add_part();
  instance.begin(next);
  return true;
}

}  // namespace ceria::detail
