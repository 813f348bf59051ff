#include "TaskManager/run/task_node.hpp"

#include "TaskManager/data/orphans.hpp"

namespace ceria::detail {

void TaskNode::take(const Work& task) {
  work = &task;
  window = whole_window(task);
  priority = task.priority;
  set_accesses(task.accesses);
}

void TaskNode::want_at_home(Span span) {
  for (std::size_t index = 0; index < std::min<std::size_t>(accesses().size(), 64); ++index) {
    if (const DataAccess& access = accesses()[index];
        writes(access) && span_of(access).overlaps(span)) {
      wanted_home_.fetch_or(std::uint64_t{1} << index, std::memory_order_relaxed);
    }
  }
}

DataAccesses TaskNode::keep_copies() {
  keeps_copies = !copies.empty() && demand().combines_on(*device);
  return keeps_copies ? copies : DataAccesses();
}

void TaskNode::dispatch(Handover handover) {
  if (work->has_late && !placed_) {
    window = whole_window(*work);  // an earlier run may have left its count
  }
  if (work->reduces && !placed_ && !has(failing)) {
    if (!partials) {
      partials = std::make_unique<Partials>();
    }
    partials->reset(*work);
  }
  Launch::dispatch(handover);
}

// One device keeps the order by itself.
bool TaskNode::can_queue_behind(const Node& earlier) {
  const bool bound = !work->on_cpu && work->devices.size() == 1 && !work->split &&
                     !work->is_built_in() && !work->has_late;
  const auto* ahead =
      bound && &earlier.context == &context && earlier.released() ? earlier.job() : nullptr;
  if (ahead == nullptr || ahead->position.number == 0 ||
      !work->devices.contains(ahead->device->index)) {
    return false;
  }
  follows.push_back(ahead->position);
  return true;
}

void follow_hand_backs(const Scheduler& scheduler, Node& node, const Node& awaited) {
  if (!awaited.traits.task || !awaited.done()) {
    return;
  }
  if (const std::vector<Task> due =
          announce_end(scheduler.data_of(awaited.context), &awaited, &node);
      !due.empty()) {
    const auto state = scheduler.data.order.state.lock();
    node.links()->after.insert(node.links()->after.end(), due.begin(), due.end());
  }
}

void TaskNode::on_passed(Node& earlier) {
  Node::on_passed(earlier);
  if ((work->on_cpu && !work->is_built_in()) || &earlier.context != &context) {
    follow_hand_backs(scheduler, *this, earlier);
  }
}

bool TaskNode::run_in_pieces(const SharePlan& plan) {
  if (const FailurePtr cause = scheduler.data.directory.spoiled_input(accesses())) {
    fail(cause);
  }
  if (!start()) {
    return false;
  }
  split_ = std::make_unique<SplitRun>(*this, plan, placement_.cost() != nullptr, wanted_home_);
  split_->begin();
  return true;
}

void TaskNode::end_on_host(bool ran) noexcept {
  try {
    if (const SkipHandler* handler = work->on_skip(); handler != nullptr && !ran) {
      (*handler)(failure()->exception());
    }
  } catch (...) {
    context.failures.add(make_failure(std::current_exception()), root);
  }
}

void TaskNode::spoil_outputs() noexcept { scheduler.data.directory.spoil(accesses(), failure()); }

void TaskNode::wind_up() noexcept {
  if (const auto split = std::move(split_);
      split && placement_.cost() != nullptr && !has(failing)) {
    split->report(*placement_.cost(), demand().size());
  }
  Launch::wind_up();
}

void TaskNode::reset(bool all) noexcept {
  Launch::reset(all);
  wanted_home_.store(0, std::memory_order_relaxed);
  copies = {};
  keeps_copies = false;
}

}  // namespace ceria::detail
