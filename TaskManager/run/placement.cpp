#include "TaskManager/run/placement.hpp"

#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/scratch.hpp"
#include "TaskManager/run/room.hpp"

namespace ceria::detail {
namespace {

/// For a task with no measurements: a fill, a copy, a native call, or a piece that was given back.
const Offer& follow_data(const Offers& offers, bool prefers_devices) {
  return *std::ranges::min_element(offers, {}, [&](const Offer& offer) {
    const bool preferred = prefers_devices && offer.processor != cpu_processor;
    return std::pair(static_cast<double>(offer.absent) - (preferred ? 0.5 : 0), offer.wait);
  });
}

double always_timed(Processor processor) {
  return processor == cpu_processor ? tuning::shortest_piece : tuning::always_timed;
}

}  // namespace

Placement::Outcome Placement::choose(const Demand& task, SharePlanner& planner, Latch* latch,
                                     bool is_piece, SharePlan& plan) {
  std::size_t usable = task.work.on_cpu ? 1 : 0;
  Processor only = cpu_processor;
  task.devices.for_each([&](std::size_t index) {
    if (!task.processors.accelerators[index]->lost) {
      ++usable;
      only = index + 1;
    }
  });
  if (usable == 0) {
    return Outcome::nowhere;
  }
  Offers offers = usable > 1 ? task.locate() : Offers();
  if (offers.size() <= 1) {
    force(task, offers.empty() ? only : offers[0].processor, is_piece);
    return Outcome::placed;
  }
  if (!task.work.kernel || is_piece) {
    assign(task, follow_data(offers, task.work.is_built_in()));
    return Outcome::placed;
  }
  KernelCost& cost = *task.work.kernel->cost;
  std::unique_lock lock(cost.lock);
  task.price(cost, offers);
  for (const Offer& offer : offers) {
    cost.record_lateness(offer.processor, 0, fading(offers));
  }
  if (task.work.split) {
    lock.unlock();
    plan = planner.plan(task, cost, offers);
    if (plan.shares.size() > 1) {
      cost_ = &cost;
      return Outcome::shared;
    }
    lock.lock();
    if (plan.shares.size() == 1) {
      offers.erase_if(
          [&](const Offer& offer) { return offer.processor != plan.shares[0].processor; });
    } else {
      task.price(cost, offers);
    }
  }
  return compare(task, offers, latch);
}

void Placement::force(const Demand& task, Processor processor, bool is_piece) {
  Offer offer{.processor = processor};
  // Even a task with no choice is timed now and then: others must count it as backlog.
  if (task.work.kernel && !task.processors.accelerators.empty() && !is_piece &&
      task.work.range.count() != 0) {
    cost_ = task.work.kernel->cost.get();
    const Guard lock(cost_->lock);
    const KernelCost::Estimate estimate = cost_->estimate(processor, task.size());
    trial_ = !estimate.known && !estimate.on_trial;
    timed_ = cost_->wants_sample(processor) || trial_ || estimate.time > always_timed(processor);
    cost_->count_trial(processor, trial_ ? 1 : 0);
    offer.busy = estimate.time;
  }
  assign(task, offer);
}

/// The cost's lock is held.
Placement::Outcome Placement::compare(const Demand& task, Offers& offers, Latch* latch) {
  KernelCost& cost = *task.work.kernel->cost;
  const Offer* best = best_measured(offers);
  const Offer* chosen = nullptr;
  for (const Offer& offer : offers) {
    // A device's first time is worth waiting for, before its data is fetched to try the CPU.
    const bool is_hasty =
        best == nullptr && latch != nullptr && offer.processor == cpu_processor && offer.moves > 0;
    if (!offer.on_trial && !is_hasty && worth_trying(offer, best) &&
        (chosen == nullptr || std::pair(offer.measured, offer.finish()) <
                                  std::pair(chosen->measured, chosen->finish()))) {
      chosen = &offer;
    }
  }
  if (chosen == nullptr && best == nullptr && offers.size() > 1 && latch != nullptr) {
    // The others are on trial. Waiting for the first beats placing a burst of tasks blindly.
    cost.parked.push_back(latch);
    latch->hold();
    return Outcome::parked;
  }
  cost_ = &cost;
  trial_ = chosen != nullptr;
  chosen = chosen != nullptr ? chosen : best != nullptr ? best : &offers.back();
  timed_ = trial_ || chosen->compute > tuning::always_timed || chosen->processor == cpu_processor ||
           cost.wants_sample(chosen->processor);
  cost.count_trial(chosen->processor, trial_ ? 1 : 0);
  if (chosen->processor == cpu_processor) {
    // Taking data from a device is priced as if it then stayed. This learns whether it does.
    cost.record_lateness(cpu_processor, chosen->unpaid, 0.25);
  } else if (chosen->known && chosen->moves > 0 && chosen->moves == chosen->up) {
    due_ = now() + static_cast<std::int64_t>(chosen->finish() - chosen->late);
  }
  assign(task, *chosen);
  return Outcome::placed;
}

std::atomic<std::int64_t>& Placement::backlog(Processors& processors) const {
  Accelerator* device = processors.accelerator(processor_);
  return device != nullptr ? device->backlog : processors.cpu_backlog;
}

void Placement::assign(const Demand& task, const Offer& offer) {
  processor_ = static_cast<std::uint8_t>(offer.processor);
  expected_ = cost_ != nullptr ? static_cast<std::int64_t>(offer.busy) : 0;
  if (expected_ != 0) {
    backlog(task.processors).fetch_add(expected_, std::memory_order_relaxed);
  }
}

void Placement::end(const Demand& task, std::int64_t elapsed) noexcept {
  if (expected_ != 0) {
    backlog(task.processors).fetch_sub(expected_, std::memory_order_relaxed);
  }
  std::vector<Latch*> parked;
  if (cost_ != nullptr && (elapsed > 0 || trial_ || due_ != 0 || task.work.split)) {
    const Guard lock(cost_->lock);
    if (due_ != 0) {
      const std::int64_t late = std::clamp<std::int64_t>(now() - due_, 0, 4 * tuning::millisecond);
      cost_->record_lateness(processor_, static_cast<double>(late), 0.25);
    }
    if (elapsed > 0) {
      cost_->record(processor_, task.size(), static_cast<double>(elapsed));
    }
    cost_->count_trial(processor_, trial_ ? -1 : 0);
    parked.swap(cost_->parked);
  }
  *this = {};
  for (Latch* latch : parked) {
    latch->let_go();
  }
}

Preference preference_of(const Demand& task) {
  const Work& work = task.work;
  Offers offers = task.locate();
  if (offers.size() <= 1 || !work.kernel) {
    return {offers.size() == 1 ? task.processors.accelerator(offers[0].processor) : nullptr};
  }
  {
    const Guard lock(work.kernel->cost->lock);
    task.price(*work.kernel->cost, offers);
  }
  for (Offer& offer : offers) {
    offer.wait = 0;
  }
  const Offer* best = best_measured(offers);
  if (best == nullptr) {
    return {nullptr, false};
  }
  const bool certain =
      std::ranges::none_of(offers, [&](const Offer& offer) { return worth_trying(offer, best); });
  const bool shared = work.split &&
                      divide_up(last_extent(work.range), work.granule) >= offers.size() &&
                      SharePlanner::balance(task, offers, 1).shares.size() > 1;
  // Until it is measured, a device is taken to be many times slower than a core at a small task.
  const bool brief = offers[0].measured && offers[0].busy < tuning::device_round_trip / 4;
  const bool light = std::ranges::all_of(offers, [&](const Offer& offer) {
    return offer.processor == cpu_processor ||
           (offer.measured ? offer.compute < tuning::device_round_trip : brief);
  });
  return {shared ? nullptr : task.processors.accelerator(best->processor), certain, light};
}

bool runs_whole(const Demand& task, const Accelerator& device) {
  const Footprint need = footprint_of(task.work, last_extent(task.work.range));
  const bool automatic = task.work.cut->automatic;
  std::size_t absent = 0;
  for (std::size_t index = 0; index < task.work.arguments.size(); ++index) {
    const Argument& argument = task.work.arguments[index];
    // A task that did not ask for pieces gets them only for an upload that they can overlap.
    if (!argument.split || !is_data(argument) ||
        (automatic && (!needs_contents(argument) || argument.storage->pristine()))) {
      continue;
    }
    // What no piece has would stay absent for ever.
    const std::uintptr_t start = span_of(argument).begin;
    for (const auto [begin, end] :
         task.work.cut->partitions[index].stretches(task.window.begin, task.window.end)) {
      absent += end - begin - task.directory.locate({start + begin, start + end}, &device).here;
    }
  }
  return has_room(device, {need.bytes * (automatic ? 1 : 2), need.largest}) &&
         absent < 2 * tuning::smallest_piece;
}

}  // namespace ceria::detail
