#include "Gpu/pipeline.hpp"

#include "Gpu/tracing.hpp"
#include "TaskManager/core.hpp"
#include "TaskManager/graph/batch.hpp"
#include "TaskManager/task/lifecycle.hpp"

namespace ceria::detail {
void Pipeline::add(Node& node) { ready_.push({node.priority, node.root, ++arrivals_, &node}); }

bool Pipeline::idle() const {
  const Accelerator* starving = context_.budget.starving;
  return ready_.empty() && hungry_.empty() && loading_.empty() && in_flight_ == 0 &&
         transfers_.idle() && context_.queues.idle() &&
         (starving == nullptr || context_.accelerator.lost);
}

bool Pipeline::lacks_data(const Node& node) const {
  return std::any_of(node.arguments.begin(), node.arguments.end(), [&](const Argument& argument) {
    return is_data(argument) && reads(argument) &&
           context_.core.directory.locate(span_of(argument), &context_.accelerator).at_home != 0;
  });
}

std::list<Reservation>::iterator Pipeline::begin_loading(Node& node) {
  if (spare_.empty()) {
    spare_.emplace_back();
  }
  const auto task = spare_.begin();
  loading_.splice(loading_.end(), spare_, task);
  task->node = &node;
  task->uploads = task->settled = false;
  return task;
}

/// Launches at once a task whose data is where the one before left it.
bool Pipeline::admit_settled(Node& node) {
  SmallVector<Replica*, 8> replicas;
  if (node.kind != Kind::task || node.details.work.reduces ||
      !context_.core.directory.find_settled(node, context_.accelerator, replicas) || !start(node)) {
    return false;
  }
  const auto task = begin_loading(node);
  for (Replica* replica : replicas) {
    if (DeviceBlock* block = task->blocks.emplace_back(static_cast<DeviceBlock*>(replica))) {
      heap_.pin(*block);
    }
  }
  task->settled = true;
  issuer_.load(*task);
  try_launch(task);
  return true;
}

/// `no` means that the node has gone elsewhere, and `later` that it must stay first in line.
Pipeline::Admitted Pipeline::admit(Node& node, const Ready& ready) {
  if (admit_settled(node)) {
    return Admitted::yes;
  }
  Core& core = context_.core;
  const auto is_spoiled = [&](const Argument& argument) {
    return reads(argument) && core.directory.spoiled(span_of(argument));
  };
  // Only some members of a batch may need the spoiled data.
  if (node.kind == Kind::batch && std::ranges::any_of(node.arguments, is_spoiled)) {
    core.scheduler.retry(node, nullptr);
    return Admitted::no;
  }
  if (!node.has(Node::failing) && !core.directory.acquire(node, &context_.accelerator)) {
    return Admitted::no;
  }
  // A tail must pass it on. Until it was acquired, losing another device could still spoil it.
  if (node.kind == Kind::tail && std::ranges::any_of(node.arguments, is_spoiled)) {
    core.scheduler.retry(node, nullptr);
    return Admitted::no;
  }
  if (!node.has(Node::failing) && chunks_ >= core.settings.stages && lacks_data(node)) {
    hungry_.push(ready);
    return Admitted::no;
  }
  if (!start(node)) {
    drop_hold(node);
    return Admitted::no;
  }
  const auto task = begin_loading(node);
  bool reserved = false;
  try {
    reserved = heap_.reserve(node, task->blocks);
  } catch (...) {
    const FailurePtr failure = local_failure();
    finish_loading(task);
    core.scheduler.retry(node, failure);
    return Admitted::no;
  }
  if (!reserved) {
    finish_loading(task);
    return Admitted::later;
  }
  issuer_.load(*task);
  chunks_ += task->uploads ? 1 : 0;
  try_launch(task);
  return Admitted::yes;
}

bool Pipeline::admit_ready() {
  // A few at a time, so that transfers are looked after in between.
  constexpr int most = 16;
  Budget& budget = context_.budget;
  const Accelerator* starving = budget.starving.load(std::memory_order_relaxed);
  if (starving != nullptr && starving != &context_.accelerator) {
    heap_.make_room(budget.wanted);
    return false;
  }
  int count = 0;
  while (count < most && in_flight_ + loading_.size() < tuning::launches_in_flight) {
    const bool feed = !hungry_.empty() && chunks_ < context_.core.settings.stages &&
                      (ready_.empty() || ready_.top() < hungry_.top());
    std::priority_queue<Ready>& line = feed ? hungry_ : ready_;
    if (line.empty()) {
      break;
    }
    const Ready first = line.top();
    line.pop();
    if (admit(*first.node, first) == Admitted::later) {
      ready_.push(first);
      return count != 0;
    }
    ++count;
  }
  // The task that was short of memory may have been cancelled, or have failed.
  if (starving != nullptr && ready_.empty()) {
    const Accelerator* self = &context_.accelerator;
    budget.starving.compare_exchange_strong(self, nullptr);
  }
  return count != 0;
}

void Pipeline::finish_loading(std::list<Reservation>::iterator task) {
  heap_.unpin(task->blocks);
  spare_.splice(spare_.begin(), loading_, task);
}

bool Pipeline::try_launch(std::list<Reservation>::iterator task) {
  Node& node = *task->node;
  if (!Issuer::is_loaded(*task)) {
    return false;
  }
  if (const FailurePtr refusal = issuer_.issue(*task)) {
    chunks_ -= task->uploads ? 1 : 0;
    finish_loading(task);
    context_.core.scheduler.retry(node, refusal);
    return true;
  }
  const std::size_t launches = node.kind == Kind::batch
                                   ? node.details.batch->members.size() * node.details.repeat
                               : node.kind != Kind::touch && node.kind != Kind::tail ? 1
                                                                                     : 0;
  std::atomic<std::uint64_t>& count = context_.counters.tasks;  // no other thread writes it
  count.store(count.load(std::memory_order_relaxed) + launches, std::memory_order_relaxed);
  node.parts.fetch_add(1, std::memory_order_relaxed);
  flights_[task->queue].push_back({node.details.sequence, &node, task->uploads});
  ++in_flight_;
  finish_loading(task);
  drop_hold(node);
  return true;
}

bool Pipeline::land() {
  if (!context_.queues.poll()) {
    return false;
  }
  if (context_.core.tracer) {
    trace::end_untimed(context_);
  }
  for (std::size_t queue = 0; queue < context_.queues.compute_count(); ++queue) {
    std::deque<Flight>& flights = flights_[queue];
    while (!flights.empty() && context_.queues.reached(queue, flights.front().number)) {
      const Flight flight = flights.front();
      flights.pop_front();
      if (!flights.empty()) {
        prefetch_to_write(flights.front().node);
      }
      --in_flight_;
      chunks_ -= flight.uploads ? 1 : 0;
      drop_part(*flight.node);
    }
  }
  return true;
}

bool Pipeline::advance() {
  bool any = admit_ready();
  // Asking the driver costs as much as a launch, so a busy chain does it only now and then.
  if (!any || !transfers_.idle() || ++turns_ % 8 == 0) {
    any |= land();
  }
  any |= transfers_.advance();
  for (auto task = loading_.begin(); task != loading_.end();) {
    any |= try_launch(task++);
  }
  if (!any || ready_.empty()) {
    context_.queues.seal();
  }
  return any;
}

void Pipeline::abandon(const FailurePtr& failure) {
  Core& core = context_.core;
  context_.queues.abandon();
  core.directory.lose(context_.accelerator, failure);
  transfers_.abandon(failure);
  std::vector<Node*> unstarted;
  for (const Reservation& task : loading_) {
    unstarted.push_back(task.node);
  }
  loading_.clear();
  for (auto* line : {&ready_, &hungry_}) {
    for (; !line->empty(); line->pop()) {
      unstarted.push_back(line->top().node);
    }
  }
  // Whatever was unpinned above is listed as stale, and nobody will collect it.
  core.directory.lose(context_.accelerator, failure);
  const Accelerator* self = &context_.accelerator;
  context_.budget.starving.compare_exchange_strong(self, nullptr);
  for (std::deque<Flight>& flights : flights_) {
    for (const Flight& flight : std::exchange(flights, {})) {
      fail(*flight.node, failure);
      drop_part(*flight.node);
    }
  }
  in_flight_ = chunks_ = 0;
  heap_.write_off();
  for (Node* node : unstarted) {
    core.scheduler.retry(*node, failure);
  }
}

}  // namespace ceria::detail
