#include "TaskManager/graph/instance.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/graph/edges.hpp"
#include "TaskManager/graph/recording.hpp"
#include "TaskManager/schedule/host_call.hpp"
#include "TaskManager/task/lifecycle.hpp"
#include "TaskManager/trace/hooks.hpp"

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
    : plan(std::move(how)), copies(count), core_(recording.core) {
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
      Step& step = steps_[copy * width_ + index];
      step.node = std::move(nodes[index]);
      step.instance = this;
      step.round = step.copy = static_cast<std::uint32_t>(copy);
      step.run = run_step;
      step.lane = step.node->lane;
      step.invoke = step.node->plain ? step.node->invoke : nullptr;
      step.function = step.node->function;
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
  link(std::move(edges));
}

void Instance::link(std::vector<Edge> edges) {
  std::sort(edges.begin(), edges.end(), [](const Edge& a, const Edge& b) {
    return std::tuple(a.from, a.back, a.strict, a.to) < std::tuple(b.from, b.back, b.strict, b.to);
  });
  for (std::size_t copy = 0; copy < copies; ++copy) {
    auto edge = edges.begin();
    for (std::size_t index = 0; index < width_; ++index) {
      Step& step = steps_[copy * width_ + index];
      step.first = step.strict = step.back = step.end =
          static_cast<std::uint32_t>(successors_.size());
      for (; edge != edges.end() && edge->from == index; ++edge) {
        const std::size_t next = edge->back ? (copy + 1) % copies : copy;
        Step& later = steps_[next * width_ + edge->to];
        const Argument* output =
            std::find_if(later.node->arguments.begin(), later.node->arguments.end(), writes);
        const std::size_t workers = core_.executor->workers();
        const bool near =
            output != later.node->arguments.end() && later.lane % workers == step.lane % workers;
        successors_.push_back({&later, later.function, nullptr, near ? output->data : nullptr});
        later.first_gate += edge->back && next == 0 ? 0 : 1;
        ++later.later_gate;
        ++step.end;
        step.back += edge->back ? 0 : 1;
        step.strict += edge->back || edge->strict ? 0 : 1;
      }
      step.counted = step.invoke == nullptr || step.first == step.back;
      counted_ += copy == 0 && step.counted ? 1 : 0;
    }
  }
  for (Successor& next : successors_) {
    next.successors = successors_.data() + next.step->first;
  }
  for (Step& step : steps_) {
    step.gate = step.first_gate;
    if (step.first_gate == 0) {
      roots_.push_back(&step);
    }
  }
}

// Each step leaves itself ready for the next replay, so that this touches only the roots.
void Instance::begin(const Run& run) {
  run_ = run;
  if (core_.tracer) [[unlikely]] {
    trace_run(*core_.tracer);
  }
  const std::size_t counted = std::min(run.rounds, copies) * counted_;
  unreleased_.store(counted, std::memory_order_relaxed);
  unfinished_.store(counted + 1, std::memory_order_relaxed);
  for (Step* root : roots_) {
    start_step(*root, Handover::shared);
  }
  count_done(false);
}

void Instance::start_step(Step& step, Handover handover) {
  // Nobody can pass the gate again yet: each predecessor's next run follows this one.
  step.gate.store(step.round + copies < run_.rounds ? step.later_gate : step.first_gate,
                  std::memory_order_relaxed);
  if (core_.tracer) [[unlikely]] {
    trace_step(*core_.tracer, step);
  }
  const bool skipped = step.skipped.load(std::memory_order_relaxed);
  if (step.invoke != nullptr && !skipped && !run_.skipped && !core_.directory.in_use()) [[likely]] {
    core_.executor->post(step, handover);
    return;
  }
  Node& node = *step.node;
  node.root = run_.owner->root;
  node.details.repeat = node.kind == Kind::batch ? run_.repeat : run_.expected;
  if (skipped) {
    fail(node, std::exchange(step.cause, nullptr));
    step.skipped.store(false, std::memory_order_relaxed);
  }
  if (run_.skipped) {
    fail(node, run_.owner->details.failure);
  }
  core_.scheduler.dispatch(node, handover);
}

void Instance::pass(Step& step, Handover handover) {
  if (step.gate.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    start_step(step, handover);
  }
}

/// The instance may be gone as soon as the last one is passed.
void Instance::pass_all(std::uint32_t begin, std::uint32_t end, bool ending_job) {
  const std::span<const Successor> steps(successors_.data() + begin, end - begin);
  for (const Successor& next : steps) {
    prefetch_to_write(next.step);
  }
  const Handover handover = ending_job ? Handover::successor : Handover::shared;
  for (const Successor& next : steps) {
    pass(*next.step, handover);
  }
}

void Instance::run_step(Job& job) noexcept {
  auto& step = static_cast<Step&>(job);
  Instance& self = *step.instance;
  for (std::uint32_t index = step.first; index < std::min(step.back, step.first + 4); ++index) {
    const Successor& next = self.successors_[index];
    prefetch_to_read(&next.step->instance);
    prefetch_to_read(next.function, 2);
    prefetch_to_read(next.successors, 2);
    if (next.output != nullptr) {
      prefetch_to_write(next.output);
      prefetch_to_write(next.step);
    }
  }
  Node& node = *step.node;
  bool usual = true;
  {
    const Frame frame(Frame::Activity::task, self.core_, &node);
    trace::call(self.core_.tracer.get(), node, [&] {
      try {
        step.invoke(step.function, {});
        usual = !frame.has_children;
      } catch (...) {
        node.root = self.run_.owner->root;
        fail(node, current_failure());
        usual = false;
      }
    });
  }
  if (usual) [[likely]] {
    self.core_.cpu_tasks.add(Frame::thread_number());
    self.end_step(step, true);
  } else {
    finish_on_host(node, true);
  }
}

void Instance::count_released(bool ending_job) {
  if (unreleased_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    run_.released(*run_.owner, ending_job);
  }
}

void Instance::count_done(bool ending_job) {
  if (unfinished_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    const Run run = run_;
    busy.store(false, std::memory_order_release);
    run.done(*run.owner, ending_job);
  }
}

void Instance::on_released(Node& node, bool ending_job) {
  const Step& step = steps_[node.details.slot];
  if (step.invoke != nullptr) {
    return;  // it is about to be done
  }
  pass_all(step.first, step.strict, ending_job);
  pass_all(step.back, step.round + 1 < run_.rounds ? step.end : step.back, ending_job);
  if (step.round + copies >= run_.rounds) {
    count_released(ending_job);
  }
}

void Instance::on_done(Node& node, bool ending_job) {
  Step& step = steps_[node.details.slot];
  if (node.has(Node::failed)) {
    fail(*run_.owner, node.details.failure);
    for (std::uint32_t index = step.strict; index < step.back; ++index) {
      if (Step& next = *successors_[index].step;
          !next.skipped.exchange(true, std::memory_order_relaxed)) {
        next.cause = node.details.failure;
      }
    }
  }
  node.rearm();
  end_step(step, ending_job);
}

void Instance::end_step(Step& step, bool ending_job) {
  const bool plain = step.invoke != nullptr;
  const bool again = step.round + copies < run_.rounds;
  const bool counts = !again && step.counted;
  const std::uint32_t end = plain && step.round + 1 < run_.rounds ? step.end : step.back;
  step.round = again ? step.round + copies : step.copy;
  pass_all(plain ? step.first : step.strict, end, ending_job);
  if (again) {
    pass(step, ending_job ? Handover::successor : Handover::shared);
  } else if (counts) {
    if (plain) {
      count_released(ending_job);
    }
    count_done(ending_job);
  }
}

}  // namespace ceria::detail
