#include "TaskManager/run/examine.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/device/late.hpp"
#include "TaskManager/kernel/violation.hpp"

namespace ceria::detail {
namespace {

template <class Visit>
void for_each_candidate(const Work& work, Visit visit) {
  work.devices.for_each([&](std::size_t device) { visit(work.kernel->devices[device]); });
  if (work.on_cpu) {
    visit(work.kernel->cpu);
  }
}

void check_group_is_given(const Work& work, const Variant& variant) {
  const CompiledKernel& kernel = variant.judge->kernel;
  if (variant.checked && !kernel.facts.assumes_group.empty() && !work.group() &&
      kernel.signature.required_group[0] == 0 && work.range.count() > 1) {
    throw Error(ErrorCode::invalid_argument,
                text(kernel.facts.assumes_group, ": ", kernel.signature.name,
                     " counts on a certain size of its groups, but the task leaves that open; give "
                     "it with create_task(kernel).group_size(...)"));
  }
}

void check_reductions(const Work& work, const Variant& variant) {
  constexpr std::array macros{"CERIA_SUM", "CERIA_MINIMUM", "CERIA_MAXIMUM"};
  constexpr std::array names{"sum", "minimum", "maximum"};
  const CompiledKernel& kernel = variant.judge->kernel;
  for (const Facts::Reduction& use : kernel.facts.reductions) {
    const Argument& total = work.arguments[argument_for(work.arguments, variant, use.parameter)];
    if (const auto given = static_cast<std::size_t>(total.reduction);
        total.role == Role::reduce && given != use.operation) {
      throw Error(
          ErrorCode::invalid_argument,
          text(use.place, ": ", kernel.signature.name, " has ", macros.at(use.operation), " for ",
               kernel.signature.parameters[use.parameter].name, ", but the task reduces that with ",
               names.at(given), "; say ceria::", names.at(use.operation)));
    }
  }
}

void check_race(const Work& work, const Variant& variant, Race race) {
  const CompiledKernel& kernel = variant.judge->kernel;
  const Facts::Access& write = kernel.facts.accesses[race.write];
  const Facts::Array& from = kernel.facts.arrays[kernel.facts.accesses[race.read].array];
  const Facts::Array& to = kernel.facts.arrays[write.array];
  if (&from == &to) {
    throw Error(ErrorCode::invalid_argument,
                text(write.place, ": many work-items of ", kernel.signature.name,
                     " update the same element of ", to.name,
                     " at once, so updates would be lost; use an atomic, or reduce() with "
                     "CERIA_SUM, CERIA_MINIMUM or CERIA_MAXIMUM"));
  }
  const Argument& read = work.arguments[argument_for(work.arguments, variant, from.parameter)];
  const Argument& written = work.arguments[argument_for(work.arguments, variant, to.parameter)];
  if (is_data(read) && writes(written) && span_of(read) == span_of(written)) {
    throw Error(ErrorCode::invalid_argument,
                text(write.place, ": ", from.name, " and ", to.name,
                     " are the same buffer, but each work-item of ", kernel.signature.name,
                     " reads what its neighbour writes; give it a second buffer"));
  }
}

std::shared_ptr<const Verdict> judge_or_refuse(const Occasion& occasion, const Variant& variant) {
  const Setting setting = setting_of(occasion, variant);
  std::shared_ptr<const Verdict> verdict = variant.judge->verdict(setting);
  // Ceria's own code is left to find out whether a count is that large.
  if (verdict->violation && variant.checked &&
      (occasion.work.count() == nullptr || !variant.is_own)) {
    throw error_for(*verdict->violation, variant.judge->kernel, setting);
  }
  if (variant.checked && occasion.work.count() == nullptr) {
    for (const Race race : verdict->races) {
      check_race(occasion.work, variant, race);
    }
  }
  return verdict;
}

bool may_discard(const Argument& argument) {
  return argument.role == Role::out || (argument.bare && argument.role == Role::inout);
}

/// A bit for each of the first 64 arguments that is overwritten.
std::uint64_t overwritten_by(const Work& work, const Variant& variant, const Verdict& verdict) {
  std::uint64_t arguments = 0;
  for (std::size_t index = 0; index < verdict.uses.size(); ++index) {
    const Facts::Array& array = variant.judge->kernel.facts.arrays[index];
    if (verdict.uses[index].overwritten && array.kind == Facts::Array::Kind::parameter) {
      const std::size_t argument = argument_for(work.arguments, variant, array.parameter);
      arguments |= argument < 64 ? std::uint64_t{1} << argument : 0;
    }
  }
  return arguments;
}

/// A verdict is for the capacity of `up_to`. It holds for a smaller count unless the kernel can
/// tell.
Checks checks_after(const Verdict& verdict, const Work& work, const Variant& variant) {
  const CompiledKernel& kernel = variant.judge->kernel;
  const bool can_tell =
      !kernel.facts.asks_size[0].empty() ||
      (kernel.sees_groups && !work.group() && kernel.signature.required_group[0] == 0);
  return work.count() != nullptr && (can_tell || verdict.violation) ? Checks::all : verdict.checks;
}

/// What one implementation does with a bare buffer.
struct Habit {
  bool is_const = false;
  bool may_write = true;
};

Habit habit_of(const Work& work, const Variant& variant, const Argument& argument) {
  const std::size_t position = parameter_for(work.arguments, variant, argument);
  if (position >= variant.signature->parameters.size()) {
    return {};  // the check of the arguments says so
  }
  const auto is_written = [&](const Facts::Array& array) {
    return array.kind == Facts::Array::Kind::parameter && array.parameter == position &&
           array.written;
  };
  return {variant.signature->parameters[position].is_const,
          !variant.judge || std::ranges::any_of(variant.judge->kernel.facts.arrays, is_written)};
}

}  // namespace

void resolve_bare_buffers(Work& work) {
  for (Argument& argument : work.arguments) {
    if (!argument.bare) {
      continue;
    }
    Habit all{false, false};
    const auto add = [&](const Variant& variant) {
      const Habit habit = variant ? habit_of(work, variant, argument) : all;
      all = {all.is_const || habit.is_const, all.may_write || habit.may_write};
    };
    add(work.kernel->cpu);
    std::ranges::for_each(work.kernel->devices, add);
    argument.role = all.is_const || !all.may_write ? Role::in : argument.role;
    if (argument.read_only && argument.role != Role::in) {
      throw Error(ErrorCode::invalid_argument,
                  text(work.label(), " may write argument ", &argument - work.arguments.data() + 1,
                       ", which is read-only; give it a writable array, or pass it with in() if "
                       "it is only read"));
    }
  }
}

void examine(Work& work, std::span<const Argument> unread) {
  // Pieces that are problems of their own may each leave something out, and so may a count.
  std::uint64_t overwritten =
      work.has_own_pieces() || work.count() != nullptr ? 0 : ~std::uint64_t{0};
  for_each_candidate(work, [&](const Variant& variant) {
    if (variant.judge && work.reduces) {
      check_reductions(work, variant);
      work.widens |= &variant != &work.kernel->cpu && exact_sums(work, variant) != 0;
    }
    if (!variant.judge || (!variant.checked && std::ranges::none_of(work.arguments, may_discard))) {
      overwritten = 0;
      return;
    }
    check_group_is_given(work, variant);
    const auto verdict = judge_or_refuse({.work = work, .unread = unread}, variant);
    overwritten &= overwritten_by(work, variant, *verdict);
    if (variant.is_own && variant.checked) {
      Checks& checks = &variant == &work.kernel->cpu ? work.worker_checks : work.device_checks;
      checks = std::max(checks, checks_after(*verdict, work, variant));
      work.has_own_device_code |= &variant != &work.kernel->cpu;
      variant.forms->get({checks});  // is compiled now, and not in the middle of other tasks
    }
  });
  work.devices.for_each([&](std::size_t device) {
    if (work.has_late && build_late_form(work, work.kernel->devices[device], false)) {
      work.read_late.add(device);
    }
  });
  for (; overwritten != 0; overwritten &= overwritten - 1) {
    Argument& argument = work.arguments[std::countr_zero(overwritten)];
    if (may_discard(argument) && !work.shares_bytes(argument)) {
      argument.role = Role::discard;
    }
  }
}

void examine_replayed(const Work& work, const ParamValues& params) {
  for_each_candidate(work, [&](const Variant& variant) {
    if (variant.judge && variant.checked && work.range.count() != 0) {
      judge_or_refuse({.work = work, .params = params}, variant);
    }
  });
}

}  // namespace ceria::detail
