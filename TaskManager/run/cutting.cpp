#include "TaskManager/run/cutting.hpp"

#include "TaskManager/base/clock.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/base/tuning.hpp"
#include "TaskManager/run/cut_planner.hpp"
#include "TaskManager/run/room.hpp"

namespace ceria::detail {
namespace {

/// Some kernels take milliseconds to judge, have new scalars in every task, and can never be cut.
/// Finding that out may cost each of their tasks so many steps, of some 20 ns.
constexpr std::int64_t steps_per_task = 2000;

bool is_worth_cutting(const Work& work, const Processors& processors, bool recorded) {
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
  return must || (may && (uncut <= 0 || uncut-- <= 0));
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
                       std::span<const Argument> recorded) {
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
  why = planner.finish();
  if (!why.empty()) {  // a verdict that was known has its steps, but took no time
    work.kernel->uncut_tasks = std::min(planner.steps(), (now() - start) / 20) / steps_per_task;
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
    if (!work.split && !is_worth_cutting(work, processors, !recorded.empty())) {
      return;
    }
    why = try_to_cut(work, target, processors, recorded);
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
