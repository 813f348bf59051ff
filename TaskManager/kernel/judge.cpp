#include "TaskManager/kernel/judge.hpp"

#include "TaskManager/base/scratch.hpp"

namespace ceria::detail {
namespace {

// In steps. Some kernels take a millisecond to judge, have new scalars in every task, and are never
// proved. Once that has cost so much, most of their tasks share a verdict for any scalars. A
// driver's code has no checks to make up for that, so its tasks never do.
constexpr std::int64_t cheap = 2000;
constexpr std::int64_t most_wasted = 200'000;
constexpr std::int64_t refund = 100;

std::uint8_t slot_of(const Setting& task) {
  std::uint64_t hash = 0;
  const auto mix = [&](std::uint64_t word) {
    hash = (std::rotl(hash, 23) ^ word) * 0x9E3779B97F4A7C15;
  };
  std::ranges::for_each(task.range, mix);
  std::ranges::for_each(task.group, mix);
  std::ranges::for_each(task.scalars, mix, &Setting::Scalar::bits);
  std::ranges::for_each(task.sizes, mix, &Setting::Size::readable);
  mix(task.in_detail ? task.step : 0);
  return static_cast<std::uint8_t>(hash >> 56U);
}

}  // namespace

Setting Judge::launch_for(Setting task) const {
  Range range;
  range.extent = task.range;
  range.dimensions = static_cast<unsigned>(task.dimensions);
  if (task.group[0] == 0) {
    task.group = kernel.signature.required_group;
  }
  if (task.group[0] == 0 && kernel.sees_groups) {
    task.group = runs_.choose_group(range);
  }
  for (std::size_t dimension = 0; dimension < 3 && task.group[0] != 0; ++dimension) {
    task.range.at(dimension) = round_up(range[dimension], task.group.at(dimension));
  }
  return task;
}

std::shared_ptr<const Verdict> Judge::verdict(const Setting& task) const {
  const std::uint8_t slot = slot_of(task);
  std::shared_ptr<const Entry> entry = (*entries_.lock())[slot];
  if (!entry || entry->task != task) {
    const bool has_scalars = std::ranges::any_of(task.scalars, &Setting::Scalar::known);
    if (has_scalars && !task.in_detail && &runs_ == &kernel && wasted_ > most_wasted) {
      wasted_ -= refund;
      Setting any_scalars = task;
      std::ranges::fill(any_scalars.scalars, Setting::Scalar{});
      return verdict(any_scalars);
    }
    entry = std::make_shared<const Entry>(Entry{task, judge(kernel.facts, launch_for(task))});
    const Verdict& found = entry->verdict;
    // One with fewer steps than usual tells nothing of what can be proved.
    if (task.most_steps == Setting::all_steps && found.checks != Checks::none && !found.violation &&
        found.steps > cheap) {
      wasted_ += found.steps;
    }
    // The entry that it replaces is freed after the lock is let go.
    const std::shared_ptr<const Entry> old = std::exchange((*entries_.lock())[slot], entry);
  }
  const Verdict* found = &entry->verdict;
  return {std::move(entry), found};
}

}  // namespace ceria::detail
