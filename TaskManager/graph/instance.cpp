#include "TaskManager/graph/instance.hpp"

#include "TaskManager/node/frame.hpp"

namespace ceria::detail {

/// Sets `contents_`, and returns all edges between them.
Wiring Instance::wire(const Sequence& sequence) {
  std::vector<std::uint32_t> step_of(plan->items.end);
  std::vector<DataUse> uses;
  const bool is_all = plan->batches.empty() && plan->items.size() == sequence.items.size();
  auto batch = plan->batches.begin();
  for (std::size_t item = plan->items.begin; item < plan->items.end;) {
    const bool batched = batch != plan->batches.end() && batch->items.begin == item;
    contents_.push_back(batched ? Content{nullptr, &*batch} : Content{&sequence.items[item]});
    if (!is_all) {
      uses.push_back(batched ? DataUse{batch->batch->accesses, true} : sequence.items[item].use);
    }
    for (const std::size_t end = batched ? (batch++)->items.end : item + 1; item < end; ++item) {
      step_of[item] = static_cast<std::uint32_t>(contents_.size() - 1);
    }
  }
  Wiring wiring = is_all ? sequence.wiring : find_edges(uses, false);
  contents_.resize(contents_.size() + wiring.joins);
  wiring.lanes.resize(contents_.size(), Job::any_lane);
  for (const Edge& edge : sequence.explicit_edges) {
    const bool within = edge.from >= plan->items.begin && edge.to < plan->items.end;
    if (within && step_of[edge.from] != step_of[edge.to]) {
      wiring.edges.push_back({step_of[edge.from], step_of[edge.to], false, true});
      // Like any conflict, it also keeps the earlier step from getting two rounds ahead.
      wiring.edges.push_back({step_of[edge.to], step_of[edge.from], true});
    }
  }
  for (std::uint32_t index = 0; copies > 1 && index < contents_.size(); ++index) {
    wiring.edges.push_back({index, index, true});
  }
  return wiring;
}

Instance::Instance(Data& data, const Sequence& sequence, PlanPtr how, std::size_t count,
                   MakeNode make)
    : plan(std::move(how)), copies(count), data_(data), make_(std::move(make)) {
  Wiring wiring = wire(sequence);
  width_ = contents_.size();
  steps_ = std::vector<Step>(width_ * copies);
  for (std::size_t slot = 0; slot < steps_.size(); ++slot) {
    Step& step = steps_[slot];
    const Item* item = contents_[slot % width_].item;
    step.instance = this;
    step.round = step.copy = static_cast<std::uint32_t>(slot / width_);
    step.run = run_step;
    step.lane = wiring.lanes[slot % width_];
    if (const Work* work = item != nullptr ? item->work() : nullptr;
        work != nullptr && work->plain) {
      step.invoke = work->closure_type->invoke;
      step.function = work->closure;
    } else {
      node_of(step);
    }
  }
  link(std::move(wiring.edges));
}

// A child may outlive the graph, and still look at its ancestors.
Instance::~Instance() {
  for (Step& step : steps_) {
    if (step.node && step.node->has_handles()) {
      const auto state = data_.order.state.lock();
      step.node->set_accesses({});
    }
  }
}

Node& Instance::node_of(Step& step) {
  if (!step.node) {
    const auto slot = static_cast<std::uint32_t>(&step - steps_.data());
    const Content content = contents_[slot % width_];
    const bool is_tail = content.item != nullptr && content.item->is_tail();
    step.node = make_(content, is_tail ? steps_[slot - 1].node.get() : nullptr);
    step.node->observer = this;
    step.node->slot = slot;
    step.node->lane = step.lane;
  }
  return *step.node;
}

Node& Instance::prime(Step& step) {
  Node& node = persist([&]() -> Node& { return node_of(step); });
  node.root = run_.owner->root;
  node.float_mode = float_mode_;
  return node;
}

void Instance::link(std::vector<Edge> edges) {
  std::ranges::sort(edges, {},
                    [](const Edge& e) { return std::tuple(e.from, e.back, e.strict, e.to); });
  const std::size_t workers = data_.context.executor->workers();
  successors_.reserve(copies * edges.size());
  for (std::size_t copy = 0; copy < copies; ++copy) {
    auto edge = edges.begin();
    for (std::size_t index = 0; index < width_; ++index) {
      Step& step = steps_[copy * width_ + index];
      step.first = step.strict = step.back = step.end =
          static_cast<std::uint32_t>(successors_.size());
      for (; edge != edges.end() && edge->from == index; ++edge) {
        const std::size_t next = edge->back ? (copy + 1) % copies : copy;
        Step& later = steps_[next * width_ + edge->to];
        const Item* item = contents_[edge->to].item;
        const DataAccesses accesses = item != nullptr ? item->use.accesses : DataAccesses();
        const auto output =
            std::ranges::find_if(accesses, [](const DataAccess& a) { return writes(a); });
        const bool near = output != accesses.end() && later.lane % workers == step.lane % workers;
        successors_.push_back(
            {&later, later.function, nullptr, near ? span_of(*output).data() : nullptr});
        later.first_gate += edge->back && next == 0 ? 0 : 1;
        ++later.later_gate;
        later.own_edges +=
            !edge->back && item != nullptr && item->is_tail() && edge->to == index + 1 ? 1 : 0;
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
void Instance::begin(const Run& run) noexcept {
  run_ = run;
  float_mode_ = run.owner->float_mode;
  if (trace::Tracer* tracer = data_.context.tracer.get()) [[unlikely]] {
    persist([&] { trace_run(*tracer); });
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
  const bool skipped = step.skipped.load(std::memory_order_relaxed);
  if (trace::Tracer* tracer = data_.context.tracer.get()) [[unlikely]] {
    persist([&] { trace_step(*tracer, step); });
  } else if (step.invoke != nullptr && !skipped && !run_.skipped && !data_.directory.in_use()) {
    data_.context.executor->post(step, handover);
    return;
  }
  Node& node = prime(step);
  if (skipped) {
    node.fail(std::exchange(step.cause, nullptr));
    step.skipped.store(false, std::memory_order_relaxed);
  }
  if (run_.skipped) {
    node.fail(run_.owner->failure());
  }
  node.arm(0);
  node.open(handover);
}

void Instance::pass(Step& step, Handover handover) {
  const std::uint32_t left = step.gate.fetch_sub(1, std::memory_order_acq_rel) - 1;
  if (left == 0) {
    start_step(step, handover);
  } else if (left > watched && left == watched + step.own_edges) [[unlikely]] {
    step.gate.fetch_and(~watched, std::memory_order_acq_rel);
    step.watcher->let_go();
  }
}

bool Instance::delays_for_tail(Node& task, Latch& latch) {
  Step& tail = steps_[task.slot + 1];
  tail.watcher = &latch;
  std::uint32_t left = tail.gate.load(std::memory_order_acquire);
  while (left != tail.own_edges && !tail.gate.compare_exchange_weak(left, left | watched)) {
  }
  return left != tail.own_edges;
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
  const auto catch_up = [](void* running) {
    Node& node = static_cast<Step*>(running)->instance->prime(*static_cast<Step*>(running));
    node.catch_up();
    return &node;
  };
  bool usual = true;
  {
    const TaskFrame frame(self.data_.context, self.float_mode_, catch_up, &step);
    frame.call(step.invoke, step.function, {});
    usual = !frame.has_node();
  }
  self.data_.processors.cpu_tasks.add();
  if (usual) [[likely]] {
    self.end_step(step, true);
  } else {
    step.node->drop_hold(Frame::is_outsider());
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
  const Step& step = steps_[node.slot];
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
  Step& step = steps_[node.slot];
  if (node.has(Node::failed)) {
    run_.owner->fail(node.failure());
    node.failure()->stand_behind(run_.owner->failure(), run_.owner->root);
    for (std::uint32_t index = step.strict; index < step.back; ++index) {
      if (Step& next = *successors_[index].step;
          !next.skipped.exchange(true, std::memory_order_relaxed)) {
        next.cause = node.failure();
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
  step.round.store(again ? step.round + copies : step.copy, std::memory_order_relaxed);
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

void Instance::list_held_up(const Node& node,
                            const std::function<void(const Item&, bool)>& visit) const {
  const std::size_t first = node.slot - node.slot % width_;  // of its copy
  std::vector<bool> held(width_);
  for (std::vector<const Step*> frontier{&steps_[node.slot]}; !frontier.empty();) {
    const Step& step = *frontier.back();
    frontier.pop_back();
    for (std::uint32_t edge = step.first; edge < step.back; ++edge) {
      if (auto is_held = held[successors_[edge].step - &steps_[first]]; !is_held) {
        is_held = true;
        frontier.push_back(successors_[edge].step);
      }
    }
  }
  for (std::size_t slot = 0; slot < steps_.size(); ++slot) {
    if (const Item* item = contents_[slot % width_].item;
        item != nullptr && steps_[slot].round < steps_[node.slot].round) {
      visit(*item, false);
    }
  }
  for (std::size_t index = 0; index < width_; ++index) {
    if (contents_[index].item != nullptr) {
      visit(*contents_[index].item, held[index]);
    }
  }
}

}  // namespace ceria::detail
