#include "TaskManager/graph/instance.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/graph/edges.hpp"
#include "TaskManager/graph/recording.hpp"
#include "TaskManager/task/lifecycle.hpp"

namespace ceria::detail {
namespace {

/// One copy of a plan's nodes, and the step that each recorded task is in.
std::vector<NodePtr> make_nodes(Recording& recording, const ReplayPlan& plan,
                                std::vector<std::uint32_t>& step_of) {
  std::vector<NodePtr> nodes;
  step_of.resize(plan.tasks.end);
  auto batch = plan.batches.begin();
  for (std::size_t task = plan.tasks.begin; task < plan.tasks.end;) {
    Node& node = *nodes.emplace_back(new Node(recording.core));
    std::size_t end = task + 1;
    if (batch != plan.batches.end() && (*batch)->tasks.begin == task) {
      node.kind = Kind::batch;
      node.plain = false;
      node.arguments.assign((*batch)->arguments);
      node.details.batch = batch->get();
      node.details.work.on_cpu = false;
      node.details.work.devices.push_back(static_cast<std::uint32_t>((*batch)->device->index));
      end = (*batch++)->tasks.end;
    } else {
      node.imitate(*recording.tasks()[task]);
      node.details.origin = node.kind == Kind::tail ? nodes[nodes.size() - 2].get() : nullptr;
    }
    for (; task < end; ++task) {
      step_of[task] = static_cast<std::uint32_t>(nodes.size() - 1);
    }
  }
  return nodes;
}

}  // namespace

Instance::Instance(Recording& recording, std::shared_ptr<const ReplayPlan> how, std::size_t count)
    : plan(std::move(how)), copies(count) {
  std::vector<std::uint32_t> step_of;
  std::vector<Edge> edges;
  for (std::size_t copy = 0; copy < copies; ++copy) {
    std::vector<NodePtr> nodes = make_nodes(recording, *plan, step_of);
    if (copy == 0) {
      width_ = nodes.size();
      steps_ = std::vector<Step>(width_ * copies);
      std::vector<Node*> pointers;
      std::transform(nodes.begin(), nodes.end(), std::back_inserter(pointers),
                     [](const NodePtr& node) { return node.get(); });
      edges = find_edges(pointers);
    }
    for (std::size_t index = 0; index < width_; ++index) {
      nodes[index]->observer = this;
      nodes[index]->details.slot = copy * width_ + index;
      steps_[copy * width_ + index].node = std::move(nodes[index]);
    }
  }
  for (const Edge& edge : recording.explicit_edges()) {
    const bool within = edge.from >= plan->tasks.begin && edge.to < plan->tasks.end;
    if (within && step_of[edge.from] != step_of[edge.to]) {
      edges.push_back({step_of[edge.from], step_of[edge.to], false, true});
      // Like any conflict, it also keeps the earlier step from getting two rounds ahead.
      edges.push_back({step_of[edge.to], step_of[edge.from], true});
    }
  }
  for (std::uint32_t index = 0; copies > 1 && index < width_; ++index) {
    edges.push_back({index, index, true});
  }
  for (std::size_t copy = 0; copy < copies; ++copy) {
    for (const Edge& edge : edges) {
      const std::size_t next = edge.back ? (copy + 1) % copies : copy;
      link(copy * width_ + edge.from, next * width_ + edge.to, edge.back && next == 0, edge.strict);
    }
  }
}

void Instance::link(std::size_t from, std::size_t to, bool back, bool strict) {
  Step& later = steps_[to];
  if (strict) {
    steps_[from].on_done.push_back(&later);
  } else {
    steps_[from].on_release.push_back(&later);
  }
  later.first_gate += back ? 0 : 1;
  ++later.later_gate;
}

void Instance::begin(const Run& run) {
  run_ = run;
  const std::size_t active = std::min(run.rounds, copies) * width_;
  unreleased_.store(active, std::memory_order_relaxed);
  unfinished_.store(active + 1, std::memory_order_relaxed);
  for (std::size_t index = 0; index < steps_.size(); ++index) {
    Step& step = steps_[index];
    Node& node = *step.node;
    step.runs_left = (run.rounds + copies - 1 - index / width_) / copies;
    // One more, so that nothing starts before all are set.
    step.gate.store(step.first_gate + 1, std::memory_order_relaxed);
    node.root = run.owner->root;
    node.details.repeat = node.kind == Kind::batch ? run.repeat : run.expected;
  }
  for (std::size_t index = active; index-- > 0;) {
    pass(steps_[index], Handover::shared);
  }
  if (unfinished_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    busy.store(false, std::memory_order_release);
    run.done(*run.owner, false);
  }
}

void Instance::pass(Step& step, Handover handover) {
  if (step.gate.fetch_sub(1, std::memory_order_acq_rel) != 1) {
    return;
  }
  // Nobody can pass the gate again yet: each predecessor's next run follows this one.
  step.gate.store(step.later_gate, std::memory_order_relaxed);
  Node& node = *step.node;
  if (step.skipped.load(std::memory_order_relaxed)) {
    fail(node, std::exchange(step.cause, nullptr));
    step.skipped.store(false, std::memory_order_relaxed);
  }
  node.core->scheduler.dispatch(node, handover);
}

void Instance::on_released(Node& node, bool ending_job) {
  Step& step = steps_[node.details.slot];
  for (Step* next : step.on_release) {
    __builtin_prefetch(&next->gate, 1);
  }
  for (Step* next : step.on_release) {
    const Handover handover =
        step.on_release.size() == 1 ? Handover::follower : Handover::successor;
    pass(*next, ending_job ? handover : Handover::shared);
  }
  if (step.runs_left == 1 && unreleased_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    run_.released(*run_.owner, ending_job);
  }
}

void Instance::on_done(Node& node, bool ending_job) {
  Step& step = steps_[node.details.slot];
  const Handover handover = ending_job ? Handover::successor : Handover::shared;
  const FailurePtr failure = node.has(Node::failed) ? node.details.failure : nullptr;
  if (failure) {
    fail(*run_.owner, failure);
  }
  node.rearm();
  for (Step* next : step.on_done) {
    if (failure && !next->skipped.exchange(true, std::memory_order_relaxed)) {
      next->cause = failure;
    }
    pass(*next, handover);
  }
  if (--step.runs_left != 0) {
    pass(step, ending_job ? Handover::follower : Handover::shared);
  } else if (unfinished_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    const Run run = run_;
    busy.store(false, std::memory_order_release);
    run.done(*run.owner, ending_job);
  }
}

}  // namespace ceria::detail
