#include "TaskManager/schedule/main_scheduler.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/graph/replay.hpp"
#include "TaskManager/schedule/host_call.hpp"
#include "TaskManager/schedule/partials.hpp"
#include "TaskManager/schedule/split_run.hpp"
#include "TaskManager/support/clock.hpp"
#include "TaskManager/task/lifecycle.hpp"

namespace ceria::detail {
namespace {

bool is_action(const Node& node) {
  return node.kind == Kind::view || node.kind == Kind::action || node.kind == Kind::tail ||
         node.kind == Kind::replay || node.kind == Kind::join;
}

void run_action(Node& node) {
  start(node);
  if (node.details.action != nullptr) {
    node.details.action(node);
  }
  drop_hold(node);
}

Processor processor_of(const Node& node) {
  return node.details.device != nullptr ? node.details.device->index + 1 : cpu_processor;
}

}  // namespace

MainScheduler::MainScheduler(Core& core) : core_(core) {}

MainScheduler::~MainScheduler() = default;

Accelerator* MainScheduler::accelerator(Processor processor) const {
  return processor == cpu_processor ? nullptr : core_.accelerators[processor - 1].get();
}

std::atomic<std::int64_t>& MainScheduler::backlog_of(const Node& node) {
  return node.details.device != nullptr ? node.details.device->backlog : cpu_backlog_;
}

void MainScheduler::send(Node& node, Handover handover) {
  if (!node.plain && node.details.device != nullptr) {
    node.details.device->submit(node);
    return;
  }
  const bool needs_data =
      node.kind != Kind::replay && (is_action(node) || !node.has(Node::failing));
  if (core_.directory.in_use() && needs_data && !core_.directory.acquire(node, nullptr)) {
    return;
  }
  node.run = run_on_host;
  if (node.plain) [[likely]] {
    core_.executor->post(node, handover);
  } else if (is_action(node)) {
    flatten(run_action, node);
  } else if (node.details.work.io) {
    core_.executor->post_io(node);
  } else {
    const bool child = node.details.parent != nullptr && handover == Handover::shared;
    core_.executor->post(node, child ? Handover::child : handover);
  }
}

/// Whether the node is past its `wait_for`s. If not, it is dispatched again when one more is done.
bool MainScheduler::follows_explicit(Node& node) {
  NodeDetails& details = node.details;
  const Work& work = details.work;
  const bool bound =
      !work.on_cpu && work.devices.size() == 1 && !work.split && node.kind == Kind::task;
  for (; details.after_seen < details.after.size(); ++details.after_seen) {
    Node& earlier = *details.after[details.after_seen].node();
    // One device keeps the order by itself.
    const bool has_copies = node.kind == Kind::tail && earlier.details.keeps_copies;
    const bool queued_ahead = bound && earlier.core == &core_ && earlier.released() &&
                              !earlier.plain && earlier.details.sequence != 0 &&
                              !earlier.details.work.reduces &&
                              earlier.details.device->index == work.devices[0];
    details.parked = {[](Waiter& self) {
                        flatten(
                            [](Node& next) {
                              // The waiter may belong to another manager, which cannot keep this
                              // one alive.
                              const auto core = next.core->shared_from_this();
                              core->scheduler.dispatch(next, Handover::shared);
                            },
                            *static_cast<Node*>(self.context));
                      },
                      nullptr, &node};
    if (!queued_ahead && !has_copies && add_waiter(earlier, details.parked)) {
      return false;
    }
    // A replay leaves it to the recorded tasks that asked.
    if (earlier.has(Node::failed) && node.kind != Kind::replay) {
      fail(node, earlier.details.failure);
    }
  }
  return true;
}

void MainScheduler::dispatch(Node& node, Handover handover) {
  if (node.plain) [[likely]] {
    send(node, handover);
    return;
  }
  if (!follows_explicit(node) || (node.kind == Kind::replay && !take_turn(node))) {
    return;
  }
  if (node.kind == Kind::tail && node.details.origin->details.keeps_copies &&
      !node.has(Node::failing)) {
    node.details.device = node.details.origin->details.device;
  }
  if (is_action(node) || node.has(Node::failing)) {
    send(node, handover);
    return;
  }
  if (node.details.work.reduces) {
    if (!node.partials) {
      node.partials = std::make_unique<Partials>();
    }
    node.partials->reset(node.arguments);
  }
  place(node, handover, nullptr);
}

void MainScheduler::run_split(Node& node, const SharePlan& plan) {
  for (const Argument& argument : node.arguments) {
    if (is_data(argument) && reads(argument) && core_.directory.in_use()) {
      if (const FailurePtr failure = core_.directory.spoiled(span_of(argument))) {
        fail(node, failure);
      }
    }
  }
  if (!start(node)) {
    node.run = run_on_host;
    core_.executor->post(node, Handover::shared);
    return;
  }
  {
    const std::lock_guard lock(mutex_);
    if (spare_runs_.empty()) {
      spare_runs_.push_back(std::make_unique<SplitRun>());
    }
    node.details.split_run = spare_runs_.back().release();
    spare_runs_.pop_back();
  }
  node.details.split_run->begin(node, plan);
}

void MainScheduler::retry(Node& node, const FailurePtr& failure) {
  node.details.refused.push_back(static_cast<std::uint32_t>(node.details.device->index));
  settle(node);
  node.details.device = nullptr;
  place(node, Handover::shared, failure);
}

void MainScheduler::settle(Node& node) {
  NodeDetails& details = node.details;
  std::unique_ptr<SplitRun> run(std::exchange(details.split_run, nullptr));
  std::vector<Node*> parked;
  if (KernelCost* cost = std::exchange(details.cost, nullptr)) {
    if (details.expected != 0) {
      backlog_of(node).fetch_sub(std::exchange(details.expected, 0), std::memory_order_relaxed);
    }
    const std::int64_t elapsed = details.timed ? node.elapsed.load(std::memory_order_relaxed) : 0;
    const std::int64_t due = std::exchange(details.due, 0);
    if (run || elapsed > 0 || details.trial || due != 0) {
      const std::lock_guard lock(cost->lock);
      if (due != 0) {
        const std::int64_t late = std::clamp<std::int64_t>(now() - due, 0, 4 * tuning::millisecond);
        cost->record_lateness(processor_of(node), static_cast<double>(late), 0.25);
      }
      if (run && !node.has(Node::failing)) {
        run->report(*cost);
      } else if (elapsed > 0 && !node.has(Node::failing)) {
        cost->record(processor_of(node), size_of(node), static_cast<double>(elapsed));
      }
      cost->count_trial(processor_of(node), std::exchange(details.trial, false) ? -1 : 0);
      parked.swap(cost->parked);
    }
  }
  if (run) {
    const std::lock_guard lock(mutex_);
    spare_runs_.push_back(std::move(run));
  }
  for (Node* next : parked) {
    place(*next, Handover::shared, nullptr);
  }
}

}  // namespace ceria::detail
