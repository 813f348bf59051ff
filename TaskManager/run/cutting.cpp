#include "TaskManager/run/cutting.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/base/tuning.hpp"
#include "TaskManager/device/verdicts.hpp"
#include "TaskManager/kernel/cuttable.hpp"
#include "TaskManager/kernel/piece_source.hpp"
#include "TaskManager/run/room.hpp"

namespace ceria::detail {
namespace {

using Partitions = std::vector<Partition>;

/// Drivers keep a launch's offset in 32 bits.
constexpr std::size_t most_indices = (std::size_t{1} << 31U) - 1;

bool is_worth_cutting(const Work& work, const Processors& processors, bool recorded) {
  bool worth = false;
  work.devices.for_each([&](std::size_t index) {
    const Accelerator& device = *processors.accelerators[index];
    const Footprint need = need_on(device, work, last_extent(work.range));
    // A replay's data stays where it is, and a device that is the CPU has no link to keep busy.
    worth |= !has_room(device, need) ||
             (!recorded && processors.devices[index].type != DeviceType::cpu &&
              need.bytes >= tuning::smallest_cut);
  });
  return worth;
}

class CutPlanner {
 public:
  CutPlanner(Work& work, std::span<const Argument> recorded) : work_(work), recorded_(recorded) {}

  /// Each of these returns why the task cannot be cut; nothing if it may be.
  std::string add_function(const Variant& variant) {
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

  std::string add_file(const Variant& variant, const DeviceInfo& device) {
    if (!variant.judge) {
      return variant.why_no_facts;
    }
    const WorkerKernel& kernel = variant.judge->kernel;
    if (std::string why = why_not_in_pieces(kernel, variant.side, work_.range.dimensions);
        !why.empty()) {
      return why;
    }
    if (kernel.sees_groups && !work_.group() && kernel.signature.required_group[0] == 0) {
      // Every piece needs the same groups, so the choice cannot be left to each driver.
      Range group = work_.range;
      group.extent = kernel.choose_group(work_.range);
      if (!kernel.facts.assumes_group.empty() || !suits_device(group, *variant.signature, device)) {
        return text(variant.title, " can tell its groups, and the task gives no group_size");
      }
      chosen_group_ = group;
    }
    if (last_extent(work_.range) > most_indices) {
      return text("a driver cannot start a piece past index ", most_indices);
    }
    // Its groups are the same everywhere, or do not matter, so one verdict serves all devices.
    if (read_ == nullptr) {
      read_ = &kernel;
      setting_ = setting_of({.work = work_, .unread = recorded_}, variant);
      judge_ = variant.judge.get();
    }
    return {};
  }

  std::string finish() {
    Partitions partitions = work_.split ? work_.cut->partitions : Partitions();
    if (read_ != nullptr && calls_natively(work_)) {
      return "one device would run its file, and another a native call";
    }
    if (read_ != nullptr) {
      // What a task declares is for each index, but facts need only keep the groups apart.
      setting_.step = trusts_ ? 1 : granule();
      setting_.group = chosen_group_ ? chosen_group_->extent : setting_.group;
      setting_.in_detail = true;
      verdict_ = judge_->verdict(setting_);
      if (std::string why = trusts_ ? compare(partitions) : follow_facts(partitions);
          !why.empty()) {
        return why;
      }
    }
    for (std::size_t index = 0; index < partitions.size(); ++index) {
      work_.arguments[index].split = !partitions[index].bands.empty();
    }
    if (std::ranges::none_of(work_.arguments, &Argument::split)) {
      return "each piece would need all of its data";
    }
    work_.cut =
        std::make_unique<Cut>(Cut{std::move(partitions), false, !trusts_, !work_.split, {}});
    work_.split = work_.needs_slots = true;
    return {};
  }

  /// For a task that is to be cut.
  void fix_group() {
    if (chosen_group_) {
      work_.granule = granule();
      work_.options = work_.options ? std::move(work_.options) : std::make_unique<Work::Options>();
      work_.options->group = chosen_group_;
    }
  }

 private:
  [[nodiscard]] std::size_t granule() const {
    return chosen_group_ ? last_extent(*chosen_group_) : work_.granule;
  }

  /// Calls `visit` with the indices of the argument and of the array, for each buffer that the
  /// kernel itself touches, and returns the first objection.
  template <class Visit>
  [[nodiscard]] std::string for_each_use(Visit visit) const {
    for (std::size_t index = 0; index < verdict_->uses.size(); ++index) {
      const Facts::Array& array = read_->facts.arrays[index];
      if (array.kind == Facts::Array::Kind::parameter &&
          is_data(work_.arguments[array.parameter])) {
        if (std::string why = visit(array.parameter, index); !why.empty()) {
          return why;
        }
      }
    }
    return {};
  }

  /// A function is taken at its word, so a file beside it must keep to the same bytes.
  [[nodiscard]] std::string compare(const Partitions& declared) const {
    return for_each_use([&](std::size_t index, std::size_t array) {
      return declared[index].holds(verdict_->uses[array])
                 ? std::string()
                 : text(read_->signature.name, " touches more of ",
                        read_->signature.parameters[index].name, " than its split() declares");
    });
  }

  [[nodiscard]] std::string follow_facts(Partitions& partitions) const {
    partitions.clear();
    for (const Argument& argument : work_.arguments) {
      partitions.push_back(
          {{}, static_cast<std::int64_t>(is_buffer(argument) ? bytes_of(argument) : 0)});
    }
    return for_each_use([&](std::size_t index, std::size_t array) {
      const Argument& argument = work_.arguments[index];
      const auto shares_bytes = [&](const Argument& other) {
        return &other != &argument && is_buffer(other) &&
               span_of(other).overlaps(span_of(argument));
      };
      if (writes(argument) && std::ranges::any_of(work_.arguments, shares_bytes)) {
        return text("argument ", index + 1, " is written, and passed twice");
      }
      std::optional<Partition> partition =
          Partition::of_use(*verdict_, setting_, array, writes(argument));
      if (partition) {
        partitions[index] = std::move(*partition);
      }
      return partition ? std::string() : why_not_apart(*read_, verdict_->uses[array], index);
    });
  }

  Work& work_;
  std::span<const Argument> recorded_;
  bool trusts_ = false;  ///< a function may run a piece
  const WorkerKernel* read_ = nullptr;
  const Judge* judge_ = nullptr;
  std::optional<Range> chosen_group_;
  Setting setting_;
  std::shared_ptr<const Verdict> verdict_;
};

/// Compiles the kernel's form for pieces, the first time. Returns why that fails, if it does.
std::string build_for_pieces(const Variant& variant, Accelerator& device) {
  PieceBuild& build = *variant.pieces;
  const Guard lock(build.mutex);
  if (build.kernel == nullptr && build.why_not.empty()) {
    try {
      build.program = device.build(request_for_pieces(build.request, variant.judge->kernel));
      build.why_not = "its form for pieces has no such kernel";
      for (const auto& kernel : build.program->kernels) {
        build.kernel =
            kernel->signature.name == variant.signature->name ? kernel.get() : build.kernel;
      }
    } catch (const Error& error) {
      std::string why = text("its form for pieces does not build: ", error.what());
      build.why_not = error.code() == ErrorCode::compile_failed ? why : "";  // others may pass
      return why;
    }
  }
  return build.kernel != nullptr ? std::string() : build.why_not;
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
  why = planner.finish();
  work.devices.for_each([&](std::size_t index) {
    const Variant& variant = work.kernel->devices[index];
    why = why.empty() && !variant.host ? build_for_pieces(variant, *processors.accelerators[index])
                                       : why;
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
