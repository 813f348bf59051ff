#include "TaskManager/graph/planner.hpp"

#include "TaskManager/graph/batching.hpp"
#include "TaskManager/run/placement.hpp"

#include <numeric>
#include <optional>

namespace ceria::detail {

Planner::Choice Planner::choice_for(const Work* work, std::size_t rounds) const {
  if (work == nullptr || work->devices.empty()) {
    return {};
  }
  if (work->is_built_in()) {
    return {.follows = true};
  }
  Demand task = scheduler_.demand(*work);
  task.rounds = rounds;
  task.replayed = true;
  const auto [device, certain, light] = preference_of(task);
  if (device != nullptr && certain && can_batch(*work, *device)) {
    return {device};
  }
  return {nullptr, certain, light};
}

/// The device of each item's batch, or null. A tail goes with its task. Followers join a device if
/// all the other tasks that they share data with are there.
Planner::Devices Planner::place_items() const {
  const std::size_t count = choices_.size();
  const auto task_of = [&](std::size_t index) {
    return index < count && sequence_.items[index].is_tail() ? index - 1 : index;
  };
  const auto follows = [&](std::size_t index) { return index >= count || choices_[index].follows; };
  // Followers and joins that share data with each other form a group, which its leader stands for.
  std::vector<std::size_t> leaders(count + sequence_.wiring.joins);
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](std::size_t index) {
    while (leaders[index] != index) {
      index = leaders[index] = leaders[leaders[index]];
    }
    return index;
  };
  for (const Edge& edge : sequence_.wiring.edges) {
    if (follows(task_of(edge.from)) && follows(task_of(edge.to))) {
      const std::size_t leader = leader_of(task_of(edge.to));
      leaders[leader_of(task_of(edge.from))] = leader;
    }
  }
  std::vector<std::optional<Accelerator*>> around(leaders.size());
  const auto meet = [&](std::size_t follower, std::size_t other) {
    if (follows(follower) && !follows(other)) {
      std::optional<Accelerator*>& common = around[leader_of(follower)];
      common = !common || *common == choices_[other].device ? choices_[other].device : nullptr;
    }
  };
  for (const Edge& edge : sequence_.wiring.edges) {
    meet(task_of(edge.from), task_of(edge.to));
    meet(task_of(edge.to), task_of(edge.from));
  }
  Devices devices(count);
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t task = task_of(index);
    Accelerator* device = around[leader_of(task)].value_or(choices_[task].device);
    devices[index] =
        device != nullptr && can_batch(*sequence_.items[task].work(), *device) ? device : nullptr;
  }
  return devices;
}

bool Planner::add_batch(ReplayPlan& plan, Accelerator& device, Window items) const {
  const auto batch = items.size() >= std::min<std::size_t>(sequence_.items.size(), 2)
                         ? make_batch(device, sequence_, items)
                         : nullptr;
  if (batch) {
    plan.batches.push_back({batch, &device, items});
  }
  return batch != nullptr;
}

void Planner::add_batches(ReplayPlan& plan, const Devices& devices) const {
  for (std::size_t begin = 0, end = 0; begin < devices.size(); begin = end) {
    for (end = begin + 1; end < devices.size() && devices[end] == devices[begin];) {
      ++end;
    }
    if (devices[begin] == nullptr) {
      continue;
    }
    end = end_of_batch(*devices[begin], sequence_, {begin, end});
    if (add_batch(plan, *devices[begin], {begin, end})) {
      continue;
    }
    // A fill or a reduction may be what joins unaligned slices, or makes the data too large.
    for (std::size_t first = begin, last = begin; last <= end; ++last) {
      const Work* work = last < end ? sequence_.items[last].work() : nullptr;
      if (work == nullptr || work->is_built_in() || work->reduces) {
        add_batch(plan, *devices[begin], {std::exchange(first, last + 1), last});
      }
    }
  }
}

// Skipping works task by task, so a `wait_for` may neither enter nor leave a batch. Taking its ends
// out cuts batches, which may part others; if that happens twice, all are taken out.
PlanPtr Planner::make_plan(Devices devices) const {
  for (int attempt = 0;; ++attempt) {
    auto plan = std::make_shared<ReplayPlan>(ReplayPlan{{0, sequence_.items.size()}, {}});
    add_batches(*plan, devices);
    std::vector<const Batch*> batch_of(devices.size());
    for (const PlannedBatch& planned : plan->batches) {
      std::fill_n(&batch_of[planned.items.begin], planned.items.size(), planned.batch.get());
    }
    const auto crosses = [&](const Edge& edge) { return batch_of[edge.from] != batch_of[edge.to]; };
    if (plan->batches.empty() || std::ranges::none_of(sequence_.explicit_edges, crosses)) {
      return plan;
    }
    for (const Edge& edge : sequence_.explicit_edges) {
      if (crosses(edge) || (attempt > 1 && !sequence_.items[edge.to].is_tail())) {
        devices[edge.from] = devices[edge.to] = nullptr;
      }
    }
    for (std::size_t index = 1; index < devices.size(); ++index) {
      if (sequence_.items[index].is_tail() && devices[index] != devices[index - 1]) {
        devices[index] = devices[index - 1] = nullptr;
      }
    }
  }
}

PlanPtr Planner::plan(std::size_t expected_rounds, bool& certain) {
  bool changed = !plan_;
  for (std::size_t index = 0; changed && index < sequence_.items.size(); ++index) {
    if (const Work* work = sequence_.items[index].work();
        work != nullptr && !work->devices.empty()) {
      choices_.resize(sequence_.items.size());
      has_choices_ |= work->on_cpu || work->devices.size() > 1;
    }
  }
  // A long graph with a final plan is judged by a sample of its tasks.
  const std::size_t stride = changed || !certain_ ? 1 : choices_.size() / 16 + 1;
  const auto decide = [&](std::size_t step) {
    for (std::size_t index = 0; (!plan_ || has_choices_) && index < choices_.size();
         index += step) {
      const Choice choice = choice_for(sequence_.items[index].work(), expected_rounds);
      changed |= std::exchange(choices_[index], choice) != choice;
    }
  };
  decide(stride);
  if (changed && stride > 1) {
    decide(1);
  }
  if (changed) {
    Devices devices = choices_.empty() ? Devices() : place_items();
    certain_ = true;
    for (std::size_t index = 0; index < choices_.size(); ++index) {
      certain_ &= choices_[index].certain || devices[index] != nullptr;
    }
    if (!plan_ || devices != devices_) {
      plan_ = make_plan(devices);
      devices_ = std::move(devices);
    }
  }
  certain = certain_;
  return plan_;
}

PlanPtr Planner::as_loop(const PlanPtr& fused, const DataAccess& flag) {
  constexpr std::size_t most_loops = 8;
  for (const Loop& known : loops_) {
    if (known.fused == fused && span_of(known.flag) == span_of(flag) &&
        known.flag.storage == flag.storage) {
      return known.plan;
    }
  }
  PlannedBatch planned = fused->batches[0];
  planned.batch = make_batch(*planned.device, sequence_, planned.items, &flag);
  if (loops_.size() == most_loops) {
    loops_.pop_front();
  }
  const PlanPtr plan =
      planned.batch ? std::make_shared<ReplayPlan>(ReplayPlan{fused->items, {planned}}) : nullptr;
  return loops_.emplace_back(Loop{fused, flag, plan}).plan;
}

PlanPtr Planner::unfused(Window items) {
  const auto found = std::ranges::find(unfused_, items, &ReplayPlan::items);
  return found != unfused_.end()
             ? *found
             : unfused_.emplace_back(std::make_shared<ReplayPlan>(ReplayPlan{items, {}}));
}

}  // namespace ceria::detail
