#include "TaskManager/run/cut_planner.hpp"

#include "TaskManager/base/scratch.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/base/tuning.hpp"
#include "TaskManager/kernel/cuttable.hpp"
#include "TaskManager/run/room.hpp"

namespace ceria::detail {

template <class Visit>
std::string CutPlanner::for_each_use(Visit visit) const {
  for (std::size_t index = 0; index < verdict_->uses.size(); ++index) {
    const Facts::Array& array = file_->judge->kernel.facts.arrays[index];
    if (array.kind != Facts::Array::Kind::parameter) {
      continue;
    }
    const std::size_t argument = argument_for(work_.arguments, *file_, array.parameter);
    if (std::string why = is_data(work_.arguments[argument]) ? visit(argument, index) : "";
        !why.empty()) {
      return why;
    }
  }
  return {};
}

std::string CutPlanner::add_function(const Variant& variant) {
  const bool is_native = variant.side != Side::cpu;
  const auto is_undeclared = [](const Argument& argument) {
    return writes(argument) && !argument.split;
  };
  trusts_ |= work_.split;
  return !work_.split || std::ranges::any_of(work_.arguments, is_undeclared)
             ? text(variant.title, " does not say what it touches; use split()")
         : is_native || variant.host->implementation.takes_block
             ? std::string()
             : text(variant.title, " takes no ceria::Block");
}

std::string CutPlanner::add_file(const Variant& variant, const DeviceInfo& device) {
  if (!variant.why_not_cut.empty()) {
    return variant.why_not_cut;
  }
  if (file_ != nullptr && file_->side != variant.side) {
    return "one device would run its OpenCL file, and another its CUDA file";
  }
  const CompiledKernel& kernel = variant.judge->kernel;
  if (std::string why = why_not_in_pieces(kernel, !variant.is_own, work_.range.dimensions);
      !why.empty()) {
    return why;
  }
  if (kernel.sees_groups && !work_.group() && kernel.signature.required_group[0] == 0) {
    // Every piece needs the same groups, so the choice cannot be left to each driver.
    Range group = work_.range;
    group.extent = chosen_group_ ? chosen_group_->extent : kernel.choose_group(work_.range);
    if (!kernel.facts.assumes_group.empty() || !suits_device(group, *variant.signature, device)) {
      return text(variant.title, " can tell its groups, and the task gives no group_size");
    }
    chosen_group_ = group;
  }
  if (!variant.is_own && last_extent(work_.range) > tuning::largest_driver_index) {
    return text("a driver cannot start a piece past index ", tuning::largest_driver_index);
  }
  // Its groups are the same everywhere, or do not matter, so one verdict serves all devices.
  if (file_ == nullptr) {
    setting_ = setting_of({.work = work_, .unread = recorded_}, variant);
    file_ = &variant;
  }
  return {};
}

std::string CutPlanner::finish(std::int64_t most_steps) {
  Partitions partitions = work_.split ? work_.cut->partitions : Partitions();
  if (file_ != nullptr && calls_natively(work_)) {
    return "one device would run its file, and another a native call";
  }
  if (file_ != nullptr) {
    // What a task declares is for each index, but facts need only keep the groups apart.
    setting_.step = trusts_ ? 1 : granule();
    setting_.group = chosen_group_ ? chosen_group_->extent : setting_.group;
    setting_.in_detail = true;
    std::uint64_t& extent = setting_.range.at(setting_.dimensions - 1);
    extent = round_up(extent, setting_.step);  // as CUDA's blocks do
    setting_.most_steps = most_steps;
    verdict_ = file_->judge->verdict(setting_);
    if (verdict_->steps >= most_steps && most_steps < Setting::all_steps) {
      return "its kernel takes long to judge";
    }
    if (std::string why = trusts_ ? compare(partitions) : follow_facts(partitions); !why.empty()) {
      return why;
    }
  }
  for (std::size_t index = 0; index < partitions.size(); ++index) {
    work_.arguments[index].split = !partitions[index].bands.empty();
  }
  if (std::ranges::none_of(work_.arguments, &Argument::split)) {
    return "each piece would need all of its data";
  }
  const bool suits_workers = !trusts_ && file_->side == work_.kernel->cpu.side;
  work_.cut =
      std::make_unique<Cut>(Cut{std::move(partitions), false, suits_workers, !work_.split, {}});
  work_.split = work_.needs_slots = true;
  return {};
}

void CutPlanner::fix_group() {
  if (chosen_group_) {
    work_.granule = granule();
    work_.set_group(*chosen_group_);
  }
}

std::size_t CutPlanner::granule() const {
  return chosen_group_ ? last_extent(*chosen_group_) : work_.granule;
}

std::string CutPlanner::compare(const Partitions& declared) const {
  return for_each_use([&](std::size_t index, std::size_t array) {
    return declared[index].holds(verdict_->uses[array])
               ? std::string()
               : text(file_->judge->kernel.signature.name, " touches more of ",
                      file_->judge->kernel.facts.arrays[array].name, " than its split() declares");
  });
}

std::string CutPlanner::follow_facts(Partitions& partitions) const {
  partitions.clear();
  for (const Argument& argument : work_.arguments) {
    partitions.push_back(
        {{}, static_cast<std::int64_t>(is_buffer(argument) ? bytes_of(argument) : 0)});
  }
  return for_each_use([&](std::size_t index, std::size_t array) {
    const Argument& argument = work_.arguments[index];
    if (writes(argument) && work_.shares_bytes(argument)) {
      return text("argument ", index + 1, " is written, and passed twice");
    }
    std::optional<Partition> partition =
        Partition::of_use(*verdict_, setting_, array, writes(argument));
    if (partition) {
      partitions[index] = std::move(*partition);
    }
    return partition ? std::string()
                     : why_not_apart(file_->judge->kernel, verdict_->uses[array], array);
  });
}

}  // namespace ceria::detail
