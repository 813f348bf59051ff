#include "TaskManager/schedule/candidates.hpp"

#include "TaskManager/core.hpp"
#include "TaskManager/kernel/argument_check.hpp"
#include "TaskManager/schedule/pieces.hpp"
#include "TaskManager/support/text.hpp"

#include <cstring>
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
  if (required[0] == 0) {
    return work.group;
  }
  Range group = work.range;
  group.extent = required;
  group.dimensions = std::max(group.dimensions, required[2] > 1 ? 3U : required[1] > 1 ? 2U : 1U);
  if (work.group && work.group->extent != required) {
    throw Error(ErrorCode::invalid_argument,
                text(variant.title, " requires a group size of ", range_text(group),
                     ", but the task asks for ", range_text(*work.group)));
  }
  return group;
}

Objection check_group(const Work& work, const Variant& variant, const Range& group,
                      const DeviceInfo& info) {
  const std::size_t own = variant.signature->max_group_size;
  const std::size_t most = own != 0 ? std::min(own, info.max_group_size) : info.max_group_size;
  bool fits = true;
  for (std::size_t dimension = 0; dimension < 3; ++dimension) {
    fits &= group[dimension] <= info.max_group_extent[dimension];
  }
  if (!fits || group.count() > most) {
    return {text("the group size ", range_text(group), " is past its limit of ", most,
                 " in all and ", info.max_group_extent[0], " x ", info.max_group_extent[1], " x ",
                 info.max_group_extent[2]),
            ErrorCode::limit_exceeded};
  }
  for (std::size_t dimension = 0; dimension < 3 && info.api == Api::opencl; ++dimension) {
    if (work.range[dimension] % group[dimension] != 0) {
      throw Error(
          ErrorCode::invalid_argument,
          text(variant.title, ": the group size ", range_text(group), " does not divide the range ",
               range_text(work.range), "; round the range up, and check the bounds in the kernel"));
    }
  }
  return {};
}

Objection check_kernel(Node& node, const Variant& variant, const DeviceInfo& info) {
  Work& work = node.details.work;
  if (const std::optional<Range> group = group_for(work, variant)) {
    if (Objection objection = check_group(work, variant, *group, info); !objection.why.empty()) {
      return objection;
    }
    work.granule = std::lcm(work.granule, (*group)[work.range.dimensions - 1]);
  }
  std::size_t local = variant.signature->static_local_memory;
  std::size_t position = 0;
  for (const Argument& argument : node.arguments) {
    if (argument.role == Role::local) {
      local += std::min<std::size_t>(argument.count, UINT32_MAX) * argument.type->size;
    }
    if (!has_parameter(argument, variant.side)) {
      continue;
    }
    const Parameter& parameter = variant.signature->parameters[position++];
    if (parameter.constant_memory && bytes_of(argument) > info.constant_memory) {
      return {
          text("the __constant parameter ", parameter.name, " gets ", size_text(bytes_of(argument)),
               ", past its limit of ", size_text(info.constant_memory)),
          ErrorCode::limit_exceeded};
    }
  }
  if (local > info.local_memory) {
    return {text("the task needs ", size_text(local), " of local memory, past its limit of ",
                 size_text(info.local_memory)),
            ErrorCode::limit_exceeded};
  }
  return {};
}

Objection check_device(Node& node, Accelerator& device) {
  const Work& work = node.details.work;
  const DeviceInfo& info = node.core->devices[device.index];
  if (device.lost.load(std::memory_order_relaxed)) {
    return {"it faulted and is retired", ErrorCode::device_lost};
  }
  if (work.implementations != nullptr) {
    const Variant& variant = work.implementations->devices[device.index];
    if (!variant) {
      return {variant.why_not, variant.why_not_code};
    }
    if (variant.kernel != nullptr) {
      if (Objection objection = check_kernel(node, variant, info); !objection.why.empty()) {
        return objection;
      }
    }
  } else if (node.kind == Kind::fill) {
    if (!device.is_open() || fill_pattern(node).empty()) {
      return {"it cannot fill"};
    }
  } else if (work.side != side_of(info.api)) {
    return {work.side == Side::cpu ? "a callable runs on the CPU only" : "it has another API"};
  }
  device.open();
  Footprint need = footprint_of(node, work.split ? work.granule : 0);
  for (const Argument& argument : node.arguments) {
    if (is_data(argument) && argument.storage->foreign &&
        argument.storage->foreign->replica->device == &device) {
      need = {need.bytes - std::min(need.bytes, bytes_of(argument)), 0};
    }
  }
  if (need.bytes > device.capacity() || need.largest > info.max_allocation) {
    const bool in_all = need.bytes > device.capacity();
    return {text("the task needs ", size_text(in_all ? need.bytes : need.largest),
                 in_all ? " at once" : " in one buffer", ", but it has room for ",
                 size_text(in_all ? device.capacity() : info.max_allocation),
                 work.split ? "" : "; use split() or smaller slices"),
            ErrorCode::out_of_memory};
  }
  return {};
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

[[noreturn]] void throw_no_processor(Node& node, Target target, const std::string& wanted) {
  std::string reasons;
  ErrorCode code = ErrorCode::unsupported;
  if (target == Target::any || target == Target::device) {
    for (const auto& device : node.core->accelerators) {
      if (wanted.empty() || device->info().id == wanted) {
        const Objection objection = check_device(node, *device);
        reasons +=
            text("; not on ", device->info().id, " (", device->info().name, "): ", objection.why);
        code = objection.code != ErrorCode::unsupported ? objection.code : code;
      }
    }
    reasons += node.core->accelerators.empty() ? "; no device is in use (see `ceria devices`)" : "";
  }
  if (target != Target::device) {
    reasons += "; it has no CPU implementation";
  }
  throw Error(code, text(node.label(), " cannot run:", reasons.substr(1)));
}

}  // namespace

std::span<const std::byte> fill_pattern(const Node& fill) {
  const auto* value = static_cast<const std::byte*>(fill.arguments[1].data);
  const std::size_t size = fill.arguments[1].type->size;
  for (std::size_t period = 1; period <= 8 && size % period == 0; period *= 2) {
    if (std::memcmp(value, value + period, size - period) == 0 &&
        span_of(fill.arguments[0]).begin % period == 0) {
      return {value, period};
    }
  }
  return {};
}

Accelerator& find_accelerator(Core& core, const std::string& id) {
  std::vector<std::string> known;
  for (std::size_t index = 0; index < core.devices.size(); ++index) {
    if (core.devices[index].id == id) {
      return *core.accelerators[index];
    }
  }
  for (const DeviceInfo& info : core.devices) {
    known.push_back(text(info.id, " (", info.name, ")"));
  }
  throw Error(ErrorCode::not_found,
              text("this manager does not use the device \"", id, "\"; it uses ",
                   known.empty() ? "none" : comma_list(known)));
}

void choose_candidates(Node& node, const TaskOptions* options) {
  static const std::string any_device;
  const Target target = options != nullptr ? options->target : Target::any;
  const std::string& wanted = options != nullptr ? options->device : any_device;
  Work& work = node.details.work;
  const bool has_cpu = work.implementations != nullptr
                           ? static_cast<bool>(work.implementations->cpu)
                           : work.side == Side::cpu;
  work.on_cpu = has_cpu && target != Target::device;
  work.io = target == Target::io;
  work.granule = work.group ? (*work.group)[work.range.dimensions - 1] : 1;
  const bool only_cpu = work.implementations == nullptr && node.kind == Kind::task && has_cpu;
  if ((target == Target::any || target == Target::device) && !only_cpu) {
    const Accelerator* named = wanted.empty() ? nullptr : &find_accelerator(*node.core, wanted);
    for (const auto& device : node.core->accelerators) {
      if ((named == nullptr || named == device.get()) && check_device(node, *device).why.empty()) {
        work.devices.push_back(static_cast<std::uint32_t>(device->index));
      }
    }
  }
  if (!work.on_cpu && work.devices.empty()) {
    throw_no_processor(node, target, wanted);
  }
  if (work.split) {
    // A round piece must still fit every device.
    const std::size_t granule = round_granule(work);
    const bool fits =
        std::all_of(work.devices.begin(), work.devices.end(), [&](std::uint32_t index) {
          return footprint_of(node, granule).bytes <=
                 node.core->accelerators[index]->capacity() / 4;
        });
    work.granule = fits ? granule : work.granule;
  }
  if (work.range.count() == 0) {
    // Nothing runs, so nothing is written: the task only keeps its place in the order.
    work.on_cpu = true;
    work.devices.clear();
    for (Argument& argument : node.arguments) {
      argument.role = argument.role == Role::out ? Role::inout : argument.role;
    }
  }
}

}  // namespace ceria::detail
