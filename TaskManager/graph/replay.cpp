#include "TaskManager/graph/replay.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/graph/recording.hpp"
#include "TaskManager/task/lifecycle.hpp"
#include "TaskManager/task/submit.hpp"

namespace ceria::detail {
namespace {

/// A replay's progress; it lives in its node, followed by the values of the `Param`s.
struct Replay {
  Recording* recording;
  std::size_t rounds_left;
  std::size_t expected;
  int probes_left;
  bool skipped = false;

  std::byte* params() { return reinterpret_cast<std::byte*>(this + 1); }
};

Replay& replay_of(Node& node) { return *static_cast<Replay*>(node.function); }

void pass_turn(Node& node) {
  Node* next = nullptr;
  {
    const std::lock_guard lock(node.core->order.lock);
    Turn& turn = *std::exchange(node.details.turn, nullptr);
    node.details.has_turn = false;
    if (!turn.queue.empty()) {
      next = turn.queue.front();
      turn.queue.pop_front();
      next->details.has_turn = true;
    }
    turn.holder = next;
  }
  if (next != nullptr) {
    node.core->scheduler.dispatch(*next, Handover::shared);
  }
}

/// Starts the next stretch of rounds. The caller has given the node a hold for it.
void run_next(Node& node) {
  Replay& replay = replay_of(node);
  if (replay.rounds_left == 0) {
    pass_turn(node);
    drop_hold(node);
    return;
  }
  bool certain = true;
  const std::shared_ptr<const ReplayPlan> plan = replay.recording->plan(replay.expected, certain);
  Instance::Run run{&node, replay.rounds_left, 1, replay.expected};
  run.skipped = replay.skipped;
  run.released = [](Node& owner, bool /*ending_job*/) { flatten(run_next, owner); };
  run.done = [](Node& owner, bool ending_job) { drop_part(owner, ending_job); };
  if (!certain && replay.probes_left-- > 0 && replay.rounds_left > 1) {
    // One round is run to its end, so that the plan for the rest can use its times.
    run.rounds = 1;
    run.released = [](Node& /*owner*/, bool /*ending_job*/) {};
    run.done = [](Node& owner, bool /*ending_job*/) {
      drop_part(owner);
      flatten(run_next, owner);
    };
  } else if (plan->fused()) {
    run.repeat = std::min(run.rounds, divide_up(tuning::graph_launches, plan->tasks.size()));
    run.rounds /= run.repeat;
  }
  replay.rounds_left -= run.rounds * run.repeat;
  node.parts.fetch_add(1, std::memory_order_relaxed);
  replay.recording->instance(plan, run.rounds).begin(run);
}

void begin_replay(Node& node) {
  Replay& replay = replay_of(node);
  replay.skipped = node.has(Node::failed);
  // Tasks with an `on_skip` must be skipped one by one, in every round.
  const auto handles_skip = [](const Node* task) { return task->details.work.on_skip != nullptr; };
  if (replay.skipped && std::ranges::none_of(replay.recording->tasks(), handles_skip)) {
    for (const Argument& argument : *replay.recording->data()) {
      if (writes(argument)) {
        node.core->directory.spoil(span_of(argument), argument.storage, node.details.failure);
      }
    }
    pass_turn(node);
    return;
  }
  std::size_t reuse = 1;
  for (const Argument& argument : node.arguments) {
    reuse = std::max<std::size_t>(reuse, argument.reuse);
  }
  replay.expected = std::min<std::size_t>(replay.rounds_left, tuning::most_reuse) * reuse;
  replay.recording->set_params(replay.params());
  node.holds.fetch_add(1, std::memory_order_relaxed);
  run_next(node);
}

}  // namespace

bool take_turn(Node& replay) {
  const std::lock_guard lock(replay.core->order.lock);
  Turn& turn = *replay.details.turn;
  if (turn.holder == nullptr) {
    turn.holder = &replay;
    replay.details.has_turn = true;
  } else if (turn.holder != &replay) {
    turn.queue.push_back(&replay);
  }
  return replay.details.has_turn;
}

Task submit_replay(Recording& recording, std::size_t count) {
  Draft draft(recording.core);
  draft->kind = Kind::replay;
  draft->plain = false;
  std::byte* storage =
      draft->storage.take(sizeof(Replay) + recording.param_bytes(), alignof(Replay));
  draft->function = ::new (storage) Replay{&recording, count, 1, 6};
  recording.read_params(replay_of(*draft).params());
  recording.describe(*draft);
  draft->details.action = begin_replay;
  draft->details.payload = recording.shared_from_this();
  draft->details.turn = &recording.turn;
  if (recording.data()->size() > 64 && !draft->may_use_device() && Frame::innermost() == nullptr) {
    Admission admission(recording.core);
    Order& order = admission.order;
    if (order.pool.live().size() <= 256) {
      order.pool.sweep();
    }
    if (order.pool.live().empty() && order.foreign.empty()) {
      Task task = admission.enter(draft);
      order.unlisted = {task.node(), task.node()->id};
      order.unlisted_data = recording.data();
      return task;
    }
  }
  draft->arguments.assign(*recording.data());
  return enter_task(recording.core, draft);
}

void run_unfused(Node& batch) {
  Node* replay = &batch.observer->owner();
  Recording& recording = *replay_of(*replay).recording;
  start(batch);
  Instance::Run run{&batch, batch.details.repeat, 1, tuning::most_reuse};
  run.released = [](Node& owner, bool ending_job) { drop_hold(owner, ending_job); };
  run.done = [](Node& owner, bool ending_job) { drop_part(owner, ending_job); };
  batch.details.unfused = true;
  batch.parts.fetch_add(1, std::memory_order_relaxed);
  recording.instance(recording.unfused(batch.details.batch->tasks), run.rounds).begin(run);
}

}  // namespace ceria::detail
