#include "TaskManager/run/cutting.hpp"

#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/base/tuning.hpp"
#include "TaskManager/run/cut_planner.hpp"
#include "TaskManager/run/room.hpp"

namespace ceria::detail {
namespace {

/// How many steps it is worth to find a cut for a task that does not ask for one; 0 for none.
std::int64_t worth_of_cutting(const Work& work, const Processors& processors, bool recorded) {
  bool must = false;
  bool may = false;
  work.devices.for_each([&](std::size_t index) {
    const Accelerator& device = *processors.accelerators[index];
    const Footprint need = need_on(device, work, last_extent(work.range));
    must |= !has_room(device, need);
    // A replay's data stays where it is, and a device that is the CPU has no link to keep busy.
    may |= !recorded && processors.devices[index].type != DeviceType::cpu &&
           need.bytes >= tuning::smallest_cut;
  });
  std::atomic<std::int64_t>& uncut = work.kernel->uncut_tasks;
  if (must) {
    return Setting::all_steps;
  }
  return may && (uncut <= 0 || uncut-- <= 0) ? work.kernel->cut_steps.load() : 0;
}

/// Has a driver compile the kernel's form for pieces, the first time. Returns why that fails.
std::string build_for_pieces(const Variant& variant) try {
  if (!variant.host && !variant.is_own) {
    variant.forms->get({.for_pieces = true});
  }
  return {};
} catch (const Error& error) {
  return text("its form for pieces does not build: ", error.what());
}

void trim_to_declared(Work& work) {
  for (std::size_t index = 0; index < work.arguments.size(); ++index) {
    if (Argument& argument = work.arguments[index]; argument.split) {
      argument.count = work.cut->partitions[index].size / argument.type->size;
    }
  }
}

std::string try_to_cut(Work& work, Target target, const Processors& processors,
                       std::span<const Argument> recorded, std::int64_t steps) {
  if (work.count() != nullptr) {
    return "its range is up_to() a count";
  }
  if (last_extent(work.range) <= work.granule) {
    return "the last dimension of its range has room for only one piece";
  }
  CutPlanner planner(work, recorded);
  std::string why;
  if (target != Target::device && work.kernel->cpu.host) {
    why = planner.add_function(work.kernel->cpu);
  }
  // A device that has no room for the whole will not run it, and need not hold the others back.
  DeviceSet unfit;
  std::string why_unfit;
  work.devices.for_each([&](std::size_t index) {
    const Variant& variant = work.kernel->devices[index];
    const Accelerator& device = *processors.accelerators[index];
    std::string own =
        variant.host ? planner.add_function(variant) : planner.add_file(variant, device.info());
    if (!own.empty() && !has_room(device, need_on(device, work, last_extent(work.range)))) {
      unfit.add(index);
      why_unfit = std::move(own);
    } else if (why.empty()) {
      why = std::move(own);
    }
  });
  if (!why.empty() || unfit.size() == work.devices.size()) {
    return why.empty() ? why_unfit : why;
  }
  work.devices = work.devices.without(unfit);
  const std::int64_t start = now();
  why = planner.finish(steps);
  if (planner.steps() >= steps) {
    work.kernel->cut_steps = std::min(2 * steps, Setting::all_steps);
  }
  if (!why.empty()) {  // a verdict that was known has its steps, but took no time
    work.kernel->uncut_tasks =
        std::min(planner.steps(), (now() - start) / 20) / tuning::cut_steps_per_task;
  }
  work.devices.for_each([&](std::size_t index) {
    why = why.empty() ? build_for_pieces(work.kernel->devices[index]) : why;
  });
  if (why.empty()) {
    planner.fix_group();
  }
  return why;
}

}  // namespace

void plan_cut(Work& work, Target target, const Processors& processors,
              std::span<const Argument> recorded) {
  if (work.has_own_pieces() || work.range.count() == 0) {
    return;
  }
  std::string why;
  if (work.kernel && !work.devices.empty()) {
    if (work.split && calls_natively(work)) {
      trim_to_declared(work);
    }
    const std::int64_t steps =
        work.split ? Setting::all_steps : worth_of_cutting(work, processors, !recorded.empty());
    if (steps == 0) {
      return;
    }
    why = try_to_cut(work, target, processors, recorded, steps);
    if (why.empty()) {
      return;
    }
  } else if (!work.split || (work.takes_block && work.worker_kernel() == nullptr)) {
    return;  // a callable's blocks still end on multiples of its group size
  }
  work.split = false;
  work.cut = std::make_unique<Cut>(Cut{.why_not = std::move(why)});
  for (Argument& argument : work.arguments) {
    argument.split = false;
  }
}

}  // namespace ceria::detail
