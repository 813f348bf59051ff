#include "TaskManager/run/candidates.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/device/pieces.hpp"
#include "TaskManager/kernel/argument_check.hpp"
#include "TaskManager/kernel/default_block.hpp"
#include "TaskManager/run/advice.hpp"
#include "TaskManager/run/cutting.hpp"
#include "TaskManager/run/room.hpp"

#include <numeric>

namespace ceria::detail {
namespace {

/// Why a processor cannot run a task; empty if it can.
struct Objection {
  std::string why;
  ErrorCode code = ErrorCode::unsupported;
};

std::optional<Range> group_for(const Work& work, const Variant& variant) {
  const std::array<std::size_t, 3>& required = variant.signature->required_group;
  const std::optional<Range> asked = work.group();
  if (required[0] == 0) {
    return asked;
  }
  Range group = work.range;
  group.extent = required;
  group.dimensions = std::max(group.dimensions, required[2] > 1 ? 3U : required[1] > 1 ? 2U : 1U);
  if (asked && asked->extent != required) {
    throw Error(ErrorCode::invalid_argument,
                text(variant.title, " requires a group size of ", range_text(group),
                     ", but the task asks for ", range_text(*asked)));
  }
  return group;
}

Objection check_group(const Work& work, const Variant& variant, const Range& group,
                      const DeviceInfo& info) {
  if (!suits_device(group, *variant.signature, info)) {
    return {text("the group size ", range_text(group), " is past its limit of ",
                 largest_group(*variant.signature, info), " in all and ", info.max_group_extent[0],
                 " x ", info.max_group_extent[1], " x ", info.max_group_extent[2],
                 "; use a smaller group_size"),
            ErrorCode::limit_exceeded};
  }
  for (std::size_t dimension = 0; dimension < 3 && variant.side == Side::opencl; ++dimension) {
    if (work.range[dimension] % group[dimension] != 0) {
      throw Error(
          ErrorCode::invalid_argument,
          text(variant.title, ": the group size ", range_text(group), " does not divide the range ",
               range_text(work.range), "; round the range up, and check the bounds in the kernel"));
    }
  }
  return {};
}

Objection check_kernel(Work& work, const Variant& variant, const DeviceInfo& info) {
  if (const std::optional<Range> group = group_for(work, variant)) {
    if (Objection objection = check_group(work, variant, *group, info); !objection.why.empty()) {
      return objection;
    }
    work.granule = std::lcm(work.granule, (*group)[work.range.dimensions - 1]);
  } else if (const CompiledKernel* kernel = variant.judge ? &variant.judge->kernel : nullptr;
             kernel && kernel->facts.gathers && !kernel->sees_groups) {
    work.granule =
        std::lcm(work.granule, kernel->choose_group(work.range)[work.range.dimensions - 1]);
  }
  std::size_t local = variant.signature->static_local_memory;
  std::size_t position = 0;
  for (const Argument& argument : work.arguments) {
    if (argument.role == Role::local) {
      local += std::min<std::size_t>(argument.count, UINT32_MAX) * argument.type->size;
    }
    if (!has_parameter(argument, variant.side)) {
      continue;
    }
    const Parameter& parameter = variant.signature->parameters[position++];
    if (parameter.constant_memory && !variant.is_own && bytes_of(argument) > info.constant_memory) {
      return {
          text("the __constant parameter ", parameter.name, " gets ", size_text(bytes_of(argument)),
               ", past its limit of ", size_text(info.constant_memory), "; make it __global"),
          ErrorCode::limit_exceeded};
    }
  }
  if (local > info.local_memory) {
    return {text("the task needs ", size_text(local), " of local memory, past its limit of ",
                 size_text(info.local_memory), "; use smaller local arrays"),
            ErrorCode::limit_exceeded};
  }
  return {};
}

std::string advice_on_room(const Work& work) {
  if (work.split) {
    const auto width = [](const Partition& partition) { return partition.width(1); };
    const auto widest = std::ranges::max_element(work.cut->partitions, {}, width);
    return text(", since even the smallest piece needs ", size_text(width(*widest)),
                " of argument ", widest - work.cut->partitions.begin() + 1);
  }
  return work.cut && !work.cut->why_not.empty()
             ? text(", and it is not cut, as ", work.cut->why_not,
                    "; use split() with piece_* arguments, or smaller slices")
             : "; use split() or smaller slices";
}

Objection check_device(Work& work, Accelerator& device) {
  const DeviceInfo& info = device.info();
  if (device.lost.load(std::memory_order_relaxed)) {
    try {
      device.open();  // one that could not be opened says why
    } catch (const Error& error) {
      return {error.what(), error.code()};
    }
    return {"it faulted and is retired; mend the first error, and start the program again",
            ErrorCode::device_lost};
  }
  if (work.kernel) {
    const Variant& variant = work.kernel->devices[device.index];
    if (!variant) {
      return {variant.why_not, variant.why_not_code};
    }
    if (variant.kernel != nullptr) {
      if (Objection objection = check_kernel(work, variant, info); !objection.why.empty()) {
        return objection;
      }
    }
  } else if (work.is_built_in()) {
    if (!device.is_open() || (work.body == Work::Body::fill && work.fill_pattern().empty())) {
      return {"it cannot " + work.label()};
    }
  } else if (work.side != side_of(info.api)) {
    return {work.side == Side::cpu ? "a callable runs on the CPU only" : "it has another API"};
  }
  device.open();
  return {};
}

Objection check_room(const Work& work, const Accelerator& device) {
  const Footprint need = need_on(device, work, work.split ? work.granule : 0);
  if (!has_room(device, need) && work.range.count() != 0) {
    const bool in_all = need.bytes > device.capacity();
    return {text("the task needs ", size_text(in_all ? need.bytes : need.largest),
                 in_all ? " at once" : " in one buffer", ", but it has room for ",
                 size_text(in_all ? device.capacity() : device.info().max_allocation),
                 advice_on_room(work)),
            ErrorCode::out_of_memory};
  }
  return {};
}

Objection check_workers(Work& work) {
  if (work.worker_kernel() != nullptr) {
    const Variant& variant = work.kernel->cpu;
    if (std::ranges::count(work.kernel->distinct, &variant) == 0) {
      check_arguments(variant, work.arguments, last_extent(work.range));
    }
    const auto is_local = [](const Argument& a) { return a.role == Role::local && a.count != 0; };
    if (work.worker_kernel()->needs_local && std::ranges::none_of(work.arguments, is_local)) {
      return {text(variant.title,
                   " has an extern __shared__ array; give its size with "
                   "ceria::local<T>(count)"),
              ErrorCode::invalid_argument};
    }
    return check_kernel(work, variant, WorkerKernel::limits(variant.side));
  }
  if (work.kernel) {
    return {work.kernel->cpu.why_not, work.kernel->cpu.why_not_code};
  }
  return {work.side == Side::cpu ? "" : "it has no CPU implementation"};
}

/// Under `Target::any`, a kernel whose work-items talk to each other may count on a GPU's ways. It
/// stays with one that can run the task, unless its facts let them share it. Nor does any kernel
/// leave a device that has faulted: it may have been the cause.
bool is_left_to_devices(const Work& work, Target target, const Processors& processors) {
  const auto has_lost_it = [&](const auto& device) {
    return device->lost.load(std::memory_order_relaxed) && work.kernel->devices[device->index];
  };
  const bool may_leave =
      work.kernel && (work.kernel->is_same_everywhere || (work.split && work.cut->suits_workers));
  return target == Target::any && work.worker_kernel() != nullptr &&
         ((!work.devices.empty() && !may_leave) ||
          std::ranges::any_of(processors.accelerators, has_lost_it));
}

/// A device that is the CPU would only compete with the workers, and keep a second copy of the
/// data. A card runs a file under CUDA if it can, where that is checked and replays as a graph.
bool is_spare(const Implementations* kernel, const TaskOptions& options, const Accelerator& device,
              const Processors& processors) {
  if (kernel == nullptr) {
    return false;
  }
  const Variant* twin = device.twin != nullptr ? &kernel->devices[device.twin->index] : nullptr;
  return (options.target == Target::any && kernel->cpu &&
          processors.devices[device.index].type == DeviceType::cpu) ||
         (options.device.empty() && twin != nullptr && twin->is_own && twin->side == Side::opencl);
}

/// An OpenCL driver may choose a group that is larger than a kernel's local arrays, unseen. So it
/// gets the workers' choice, for which the kernel is then judged.
void choose_group_for_drivers(Work& work, const Processors& processors) {
  std::optional<Range> group;
  bool suits_all = true;
  work.devices.for_each([&](std::size_t index) {
    const Variant& variant = work.kernel->devices[index];
    if (!variant.judge || variant.is_own || variant.side != Side::opencl) {
      return;
    }
    const CompiledKernel& kernel = variant.judge->kernel;
    if (kernel.facts.talks && kernel.sees_groups && kernel.facts.assumes_group.empty() &&
        kernel.signature.required_group[0] == 0) {
      group.emplace(work.range).extent = kernel.choose_group(work.range);
      suits_all &= suits_device(*group, *variant.signature, processors.devices[index]);
    }
  });
  if (group && suits_all) {
    work.set_group(*group);
  }
}

/// A CUDA kernel runs whole blocks. Under `up_to` those must not depend on the count, which a
/// device may be alone to know.
void choose_block_for_count(Work& work) {
  const Implementations& kernel = *work.kernel;
  const auto choose = [&](const Variant& variant) {
    if (variant.is_own && variant.side == Side::cuda && variant.judge->kernel.sees_groups) {
      const std::size_t most = variant.signature->max_group_size;
      work.set_group(default_block(work.range, most != 0 ? most : SIZE_MAX)[0]);
    }
  };
  if (std::ranges::count(kernel.sides, Side::opencl) == 0) {
    choose(kernel.cpu);
    std::ranges::for_each(kernel.devices, choose);
  }
}

/// Pieces of a round size keep buffers aligned, and avoid the slow launches of prime ranges.
std::size_t round_granule(const Work& work) {
  std::size_t granule = work.granule;
  const std::size_t round = work.range.dimensions == 1 ? 1024 : 8;
  while (granule % round != 0 && granule < round && last_extent(work.range) / granule >= 256) {
    granule *= 2;
  }
  return granule;
}

[[noreturn]] void throw_no_processor(Work& work, const TaskOptions& options,
                                     const Processors& processors, const Settings& settings) {
  const Target target = options.target;
  const std::string& wanted = options.device;
  std::string reasons;
  ErrorCode code = ErrorCode::unsupported;
  if (target == Target::any || target == Target::device) {
    for (const auto& device : processors.accelerators) {
      if ((wanted.empty() || device->info().id == wanted) &&
          !is_spare(work.kernel.get(), options, *device, processors)) {
        Objection objection = check_device(work, *device);
        objection = objection.why.empty() ? check_room(work, *device) : objection;
        reasons += text("; not on ", device_text(device->info()), ": ", objection.why);
        code = objection.code != ErrorCode::unsupported ? objection.code : code;
      }
    }
    reasons += processors.accelerators.empty() ? "; no device is in use" : "";
  }
  if (target != Target::device && !is_left_to_devices(work, target, processors)) {
    const Objection objection = check_workers(work);
    reasons += "; not on the workers: " + objection.why;
    code = code == ErrorCode::unsupported ? objection.code : code;
  }
  throw Error(code, text(work.label(), " cannot run:", reasons.substr(1),
                         advice_for(work, settings, processors.devices, target, wanted)));
}

}  // namespace

bool may_ask_for_spare_device(const TaskOptions& options, const Processors& processors) {
  return options.target == Target::device &&
         std::ranges::any_of(processors.devices, [&](const DeviceInfo& device) {
           return options.device.empty() ? device.type == DeviceType::cpu
                                         : options.device == device.id && device.api == Api::opencl;
         });
}

std::size_t largest_common_group(const Implementations& kernel, Target target,
                                 const Processors& processors) {
  std::size_t least = SIZE_MAX;
  if (target != Target::device && kernel.on_workers() != nullptr) {
    least = largest_group(*kernel.cpu.signature, WorkerKernel::limits(kernel.cpu.side));
  }
  for (const auto& device : processors.accelerators) {
    const Variant& variant = kernel.devices[device->index];
    if ((target == Target::any || target == Target::device) && variant.kernel != nullptr &&
        !is_spare(&kernel, {.target = target}, *device, processors)) {
      least = std::min(least, largest_group(*variant.signature, device->info()));
    }
  }
  return least;
}

void choose_candidates(Work& work, const TaskOptions& options, const Processors& processors,
                       const Settings& settings, std::span<const Argument> recorded) {
  const Target target = options.target;
  const std::string& wanted = options.device;
  work.io = target == Target::io;
  work.granule = options.group_size ? (*options.group_size)[work.range.dimensions - 1] : 1;
  const bool only_cpu = work.body == Work::Body::closure && work.side == Side::cpu;
  if ((target == Target::any || target == Target::device) && !only_cpu) {
    const Accelerator* named = wanted.empty() ? nullptr : &processors.find(wanted);
    for (const auto& device : processors.accelerators) {
      if ((named == nullptr || named == device.get()) &&
          !is_spare(work.kernel.get(), options, *device, processors) &&
          check_device(work, *device).why.empty()) {
        work.devices.add(device->index);
      }
    }
  }
  plan_cut(work, target, processors, recorded);
  std::exchange(work.devices, {}).for_each([&](std::size_t index) {
    if (check_room(work, *processors.accelerators[index]).why.empty()) {
      work.devices.add(index);
    }
  });
  if (work.kernel && !work.split && !work.group() && work.range.count() != 0) {
    work.count() != nullptr ? choose_block_for_count(work)
                            : choose_group_for_drivers(work, processors);
  }
  work.on_cpu = target != Target::device && !is_left_to_devices(work, target, processors) &&
                check_workers(work).why.empty();
  if (!work.on_cpu && work.devices.empty()) {
    throw_no_processor(work, options, processors, settings);
  }
  if (work.split) {
    // A round piece must still fit every device.
    const std::size_t granule = round_granule(work);
    bool fits = true;
    work.devices.for_each([&](std::size_t index) {
      fits &= footprint_of(work, granule).bytes <= processors.accelerators[index]->capacity() / 4;
    });
    work.granule = fits ? granule : work.granule;
  }
  if (work.range.count() == 0) {
    // Nothing runs, so nothing is written, and nothing should be lost either.
    work.on_cpu = true;
    work.devices = {};
    for (Argument& argument : work.arguments) {
      argument.role = argument.role == Role::discard ? Role::out : argument.role;
    }
  }
}

}  // namespace ceria::detail
