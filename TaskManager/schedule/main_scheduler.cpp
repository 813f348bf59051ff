#include "TaskManager/schedule/main_scheduler.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/graph/replay.hpp"
#include "TaskManager/schedule/host_call.hpp"
#include "TaskManager/schedule/partials.hpp"
#include "TaskManager/schedule/pieces.hpp"
#include "TaskManager/schedule/split_run.hpp"
#include "TaskManager/support/clock.hpp"
#include "TaskManager/support/text.hpp"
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

/// Whether a split task that runs on one device needs no pieces there.
bool runs_whole(Node& node, const Accelerator& device) {
  const Footprint need = footprint_of(node, last_extent(node.details.work.range));
  if (need.bytes > device.capacity() / 2 || need.largest > device.info().max_allocation) {
    return false;
  }
  std::size_t absent = 0;
  for (const Argument& argument : node.arguments) {
    if (argument.split && is_data(argument)) {
      absent += bytes_of(argument) - node.core->directory.locate(span_of(argument), &device).here;
    }
  }
  return absent < 2 * tuning::smallest_piece;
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

void MainScheduler::place(Node& node, Handover handover, const FailurePtr& refusal) {
  const Work& work = node.details.work;
  SmallVector<Processor, 4> usable;
  if (work.on_cpu) {
    usable.push_back(cpu_processor);
  }
  for (const std::uint32_t index : work.devices) {
    if (!core_.accelerators[index]->lost && !node.details.refused.contains(index)) {
      usable.push_back(index + 1);
    }
  }
  Offers offers;
  if (usable.size() > 1) {
    // A graph's task is priced as it will run once its costs are known.
    locate_offers(node, offers, node.observer != nullptr && node.details.origin == nullptr);
  }
  if (offers.size() > 1) {
    choose(node, offers, handover);
  } else if (!usable.empty()) {
    place_forced(node, offers.empty() ? usable[0] : offers[0].processor, handover);
  } else if (node.kind == Kind::batch) {
    run_unfused(node);
  } else {
    fail(node, refusal ? refusal
                       : make_failure(
                             ErrorCode::device_lost,
                             text(node.label(), " cannot run: its device faulted and is retired")));
    send(node, handover);
  }
}

void MainScheduler::place_forced(Node& node, Processor processor, Handover handover) {
  Offer offer{.processor = processor};
  const Implementations* kernel = node.details.work.implementations;
  // Even a task with no choice is timed now and then: others must count it as backlog.
  if (kernel != nullptr && !core_.accelerators.empty() && node.details.origin == nullptr &&
      node.details.work.range.count() != 0) {
    KernelCost& cost = *kernel->cost;
    const std::lock_guard lock(cost.lock);
    const KernelCost::Estimate estimate = cost.estimate(processor, size_of(node));
    node.details.cost = &cost;
    node.details.trial = !estimate.known && !estimate.on_trial;
    node.details.timed = cost.wants_sample(processor) || node.details.trial ||
                         estimate.time > tuning::shortest_piece;
    cost.count_trial(processor, node.details.trial ? 1 : 0);
    offer.busy = estimate.time;
  }
  assign(node, offer, handover);
}

void MainScheduler::choose(Node& node, Offers& offers, Handover handover) {
  const Work& work = node.details.work;
  if (work.implementations == nullptr || node.details.origin != nullptr) {
    // No measurements: a fill, a native call, or a piece that was given back. It follows its data.
    const auto rank = [&](const Offer& offer) {
      const bool fills_device = node.kind == Kind::fill && offer.processor != cpu_processor;
      return std::pair(static_cast<double>(offer.absent) - (fills_device ? 0.5 : 0), offer.wait);
    };
    assign(node,
           *std::min_element(offers.begin(), offers.end(),
                             [&](const Offer& a, const Offer& b) { return rank(a) < rank(b); }),
           handover);
    return;
  }
  KernelCost& cost = *work.implementations->cost;
  std::unique_lock lock(cost.lock);
  price_offers(node, cost, offers);
  for (const Offer& offer : offers) {
    cost.record_lateness(offer.processor, 0, fading(offers));
  }
  node.details.cost = &cost;
  node.details.timed = true;
  if (work.split) {
    lock.unlock();
    const SharePlan plan = planner_.plan(node, cost, offers);
    if (plan.shares.size() > 1) {
      run_split(node, plan);
      return;
    }
    lock.lock();
    if (plan.shares.size() == 1) {
      offers.erase_if(
          [&](const Offer& offer) { return offer.processor != plan.shares[0].processor; });
    } else {
      price_offers(node, cost, offers);
    }
  }
  const Offer* best = best_measured(offers);
  const Offer* chosen = nullptr;
  for (const Offer& offer : offers) {
    if (!offer.on_trial && worth_trying(offer, best) &&
        (chosen == nullptr || std::pair(offer.measured, offer.finish()) <
                                  std::pair(chosen->measured, chosen->finish()))) {
      chosen = &offer;
    }
  }
  node.details.trial = chosen != nullptr;
  if (chosen == nullptr && best == nullptr && offers.size() > 1 && node.details.parent == nullptr) {
    // Every processor is on trial. Waiting for the first beats placing a burst of tasks blindly.
    node.details.cost = nullptr;
    cost.parked.push_back(&node);
    return;
  }
  chosen = chosen != nullptr ? chosen : best != nullptr ? best : &offers.back();
  node.details.timed = node.details.trial || chosen->compute > tuning::shortest_piece ||
                       chosen->processor == cpu_processor || cost.wants_sample(chosen->processor);
  cost.count_trial(chosen->processor, node.details.trial ? 1 : 0);
  if (chosen->processor != cpu_processor && chosen->known && chosen->moves > 0 &&
      chosen->moves == chosen->up) {
    node.details.due = now() + static_cast<std::int64_t>(chosen->finish() - chosen->late);
  }
  lock.unlock();
  assign(node, *chosen, handover);
}

void MainScheduler::assign(Node& node, const Offer& offer, Handover handover) {
  Accelerator* device = accelerator(offer.processor);
  node.details.device = device;
  node.details.expected = node.details.cost != nullptr ? static_cast<std::int64_t>(offer.busy) : 0;
  if (node.details.expected != 0) {
    backlog_of(node).fetch_add(node.details.expected, std::memory_order_relaxed);
  }
  if (device != nullptr && node.details.work.split && node.details.origin == nullptr &&
      !runs_whole(node, *device)) {
    SharePlan plan;
    plan.shares.push_back({offer.processor, window_of(node)});
    run_split(node, plan);
  } else {
    send(node, handover);
  }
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

MainScheduler::Preference MainScheduler::preference(Node& node) {
  const Work& work = node.details.work;
  Offers offers;
  locate_offers(node, offers, true);
  if (offers.size() <= 1 || work.implementations == nullptr) {
    return {offers.size() == 1 ? accelerator(offers[0].processor) : nullptr};
  }
  {
    const std::lock_guard lock(work.implementations->cost->lock);
    price_offers(node, *work.implementations->cost, offers);
  }
  for (Offer& offer : offers) {
    offer.wait = 0;
  }
  const Offer* best = best_measured(offers);
  if (best == nullptr) {
    return {nullptr, false};
  }
  const bool certain = std::none_of(offers.begin(), offers.end(),
                                    [&](const Offer& offer) { return worth_trying(offer, best); });
  const bool shared = work.split &&
                      divide_up(last_extent(work.range), work.granule) >= offers.size() &&
                      SharePlanner::balance(node, offers, 1).shares.size() > 1;
  // Until it is measured, a device is taken to be many times slower than a core at a small task.
  const bool brief = offers[0].measured && offers[0].busy < tuning::device_round_trip / 4;
  const bool light = std::all_of(offers.begin(), offers.end(), [&](const Offer& offer) {
    return offer.processor == cpu_processor ||
           (offer.measured ? offer.compute < tuning::device_round_trip : brief);
  });
  return {shared ? nullptr : accelerator(best->processor), certain, light};
}

}  // namespace ceria::detail
