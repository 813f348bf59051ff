// MainScheduler's choice of a processor.

#include "TaskManager/core.hpp"
#include "TaskManager/graph/replay.hpp"
#include "TaskManager/schedule/main_scheduler.hpp"
#include "TaskManager/schedule/pieces.hpp"
#include "TaskManager/support/clock.hpp"
#include "TaskManager/support/text.hpp"
#include "TaskManager/task/lifecycle.hpp"

namespace ceria::detail {

namespace {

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
  if (chosen->processor == cpu_processor) {
    // Taking data from a device is priced as if it then stayed. This learns whether it does.
    cost.record_lateness(cpu_processor, chosen->unpaid, 0.25);
  } else if (chosen->known && chosen->moves > 0 && chosen->moves == chosen->up) {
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
