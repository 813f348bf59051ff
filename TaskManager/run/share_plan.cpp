#include "TaskManager/run/share_plan.hpp"

#include "TaskManager/base/scratch.hpp"

#include <bit>
#include <cmath>
#include <numeric>

namespace ceria::detail {
namespace {

using Fractions = SmallVector<double, 4>;

/// Gives each offer its fraction of the range, in whole granules and at least one if it has any.
SharePlan cut(const Demand& task, const Offers& offers, const Fractions& fractions) {
  const std::size_t extent = last_extent(task.work.range);
  const std::size_t granule = task.work.granule;
  const std::size_t granules = divide_up(extent, granule);
  const double total = std::accumulate(fractions.begin(), fractions.end(), 0.0);
  auto to_come = static_cast<std::size_t>(
      std::count_if(fractions.begin(), fractions.end(), [](double part) { return part > 0; }));
  SharePlan plan;
  double given = 0;
  std::size_t begin = 0;
  for (std::size_t index = 0; index < offers.size(); ++index) {
    if (fractions[index] <= 0) {
      continue;
    }
    given += fractions[index];
    const auto ideal =
        static_cast<std::size_t>(std::round(given / total * static_cast<double>(granules)));
    const std::size_t end =
        --to_come == 0 ? granules : std::clamp(ideal, begin + 1, granules - to_come);
    const Offer& offer = offers[index];
    plan.shares.push_back({offer.processor,
                           {begin * granule, std::min(end * granule, extent)},
                           offer.known ? offer.work() / static_cast<double>(extent) : 0,
                           offer.latency});
    begin = end;
  }
  return plan;
}

/// What sharing adds for a device: the host hears of each step, and halos go both ways.
double fixed_cost(const Offer& offer) {
  return offer.wait + offer.latency + offer.late +
         (offer.processor != cpu_processor ? 2 * tuning::device_round_trip : 0);
}

/// The time at which the chosen offers all finish together, and their fractions then.
double solve(const Offers& offers, Fractions& fractions) {
  // The cores that copy for the devices do not compute meanwhile.
  double copying = 0;
  for (std::size_t index = 0; index < offers.size(); ++index) {
    copying += fractions[index] > 0 ? offers[index].staging / offers[index].work() : 0;
  }
  const auto rate = [&](const Offer& offer) {
    return (offer.processor == cpu_processor ? std::max(0.01, 1 - copying) : 1) / offer.work();
  };
  double rates = 0;
  double late = 0;
  for (std::size_t index = 0; index < offers.size(); ++index) {
    rates += fractions[index] > 0 ? rate(offers[index]) : 0;
    late += fractions[index] > 0 ? rate(offers[index]) * fixed_cost(offers[index]) : 0;
  }
  const double time = (1 + late) / rates;
  for (std::size_t index = 0; index < offers.size(); ++index) {
    if (fractions[index] > 0) {
      fractions[index] = std::max(1e-9, (time - fixed_cost(offers[index])) * rate(offers[index]));
    }
  }
  return time;
}

bool is_split_input(const auto& use) { return use.split && is_data(use) && needs_contents(use); }

bool is_mostly_on(const Demand& task, std::size_t argument, Window window,
                  const Accelerator* device) {
  const std::uintptr_t start = span_of(task.work.arguments[argument]).begin;
  std::size_t here = 0;
  std::size_t all = 0;
  for (const auto [begin, end] :
       task.work.cut->partitions[argument].own_stretches(window.begin, window.end)) {
    here += task.directory.locate({start + begin, start + end}, device).here;
    all += end - begin;
  }
  return 2 * here >= all;
}

/// Whether the task's split inputs lie as `plan` cuts them, and it may run that way.
bool lies_as(const Demand& task, const Offers& offers, const SharePlan& plan) {
  for (const Share& share : plan.shares) {
    if (share.window.begin % task.work.granule != 0 ||
        std::none_of(offers.begin(), offers.end(),
                     [&](const Offer& offer) { return offer.processor == share.processor; })) {
      return false;
    }
    const Accelerator* device = task.processors.accelerator(share.processor);
    for (std::size_t index = 0; index < task.work.arguments.size(); ++index) {
      if (is_split_input(task.work.arguments[index]) &&
          !is_mostly_on(task, index, share.window, device)) {
        return false;
      }
    }
  }
  return true;
}

/// How long `plan` takes once its data is in place; 0 if a cost is unknown.
double settled_time(const Demand& task, const Offers& offers, const SharePlan& plan) {
  double time = 0;
  for (const Share& share : plan.shares) {
    const Offer& offer = *std::find_if(offers.begin(), offers.end(), [&](const Offer& o) {
      return o.processor == share.processor;
    });
    const double fraction = static_cast<double>(share.window.size()) /
                            static_cast<double>(last_extent(task.work.range));
    const double fixed = plan.shares.size() > 1 ? fixed_cost(offer) - offer.wait : offer.latency;
    time = std::max(time, fixed + fraction * offer.compute);
  }
  return time;
}

/// Shares the loop between the best processor and those that might beat it, to measure them.
SharePlan explore(const Demand& task, const Offers& offers) {
  const Offer* best = best_measured(offers);
  Fractions fractions;
  for (const Offer& offer : offers) {
    // Even a slower processor helps, if its transfers alone do not take several times as long.
    const bool may_help =
        !offer.known && (best == nullptr || offer.earliest_finish() < 4 * best->finish());
    fractions.push_back(&offer == best ? 2 : may_help ? 1 : 0);
  }
  SharePlan plan = cut(task, offers, fractions);
  plan.stealing = true;
  return plan;
}

}  // namespace

SharePlan SharePlanner::balance(const Demand& task, const Offers& offers, double penalty) {
  const Offer& best = *best_measured(offers);
  Fractions fractions;
  for (const Offer& offer : offers) {
    fractions.push_back(offer.measured ? 1 : 0);
  }
  double time = solve(offers, fractions);
  // Drops, one by one, those whose part would not be worth its overhead.
  for (std::size_t turn = 1; turn < offers.size(); ++turn) {
    double* least = std::min_element(fractions.begin(), fractions.end(),
                                     [](double a, double b) { return a > 0 && (b <= 0 || a < b); });
    if (*least < 0.1 / static_cast<double>(offers.size())) {
      *least = 0;
      time = solve(offers, fractions);
    }
  }
  if (time * penalty >= tuning::sharing_gain * best.finish()) {
    for (std::size_t index = 0; index < offers.size(); ++index) {
      fractions[index] = &offers[index] == &best ? 1 : 0;
    }
    time = best.finish();
  }
  SharePlan plan = cut(task, offers, fractions);
  plan.expected = time;
  return plan;
}

SharePlan SharePlanner::plan(const Demand& task, KernelCost& cost, const Offers& offers) {
  const Work& work = task.work;
  const std::size_t extent = last_extent(work.range);
  if (divide_up(extent, work.granule) < offers.size()) {
    return {};
  }
  std::size_t reuse = 0;
  for (const DataAccess& access : task.accesses) {
    if (is_split_input(access)) {
      reuse = std::max(reuse, access.reuse * task.rounds);
    }
  }
  const bool repeated = reuse >= 3;
  const Offer* best = best_measured(offers);
  const bool learning =
      best == nullptr || std::any_of(offers.begin(), offers.end(), [&](const Offer& o) {
        return !o.known && (&o == best || o.earliest_finish() < 4 * best->finish());
      });
  double penalty = 1;
  {
    const Guard lock(cost.lock);
    penalty = cost.sharing_penalty(task.size());
    cost.record_sharing(task.size(), 1, fading(offers));
  }
  SharePlan fresh;
  if (!learning) {
    fresh = balance(task, offers, penalty);
    fresh.stealing = !repeated && fresh.shares.size() > 1;
  } else if (best == nullptr || best->finish() > 2 * tuning::millisecond) {
    fresh = explore(task, offers);
  }  // A short loop is tried whole: the times of its pieces would be mostly overhead.
  if (!repeated) {
    return fresh;
  }

  const Guard lock(mutex_);
  Layout* layout = std::find_if(layouts_.begin(), layouts_.end(), [&](const Layout& known) {
    return known.extent == extent && lies_as(task, offers, known.plan);
  });
  if (layout != layouts_.end()) {
    layout->used = ++clock_;
    // The cut is reviewed ever more rarely and for ever larger gains, so that noise moves nothing.
    const std::uint64_t age = ++layout->age;
    const bool young = age <= 16;
    const bool review = std::has_single_bit(age) && (young || std::countr_zero(age) % 2 == 0);
    const bool unmeasured = std::any_of(offers.begin(), offers.end(),
                                        [](const Offer& o) { return !o.measured && o.moves == 0; });
    const double kept = settled_time(task, offers, layout->plan);
    const double changed = learning ? kept : settled_time(task, offers, fresh);
    const double moves = best != nullptr ? best->moves : 0;
    const bool better =
        review ? changed < (young ? 0.85 : 0.4) * kept : changed + moves < 0.1 * kept;
    if (!better && !(learning && (young || unmeasured))) {
      return layout->plan;
    }
  }
  if (!learning) {
    if (layout == layouts_.end()) {
      layout = std::min_element(layouts_.begin(), layouts_.end(),
                                [](const Layout& a, const Layout& b) { return a.used < b.used; });
      layout->age = 0;
    }
    layout->extent = extent;
    layout->plan = fresh;
    layout->plan.expected = 0;
    layout->used = ++clock_;
  }
  return fresh;
}

}  // namespace ceria::detail
