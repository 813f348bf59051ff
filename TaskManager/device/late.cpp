#include "TaskManager/device/late.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/device/verdicts.hpp"
#include "TaskManager/kernel/argument_check.hpp"
#include "TaskManager/kernel/number.hpp"

namespace ceria::detail {
namespace {

bool is_integer(Scalar scalar) { return scalar >= Scalar::i8 && scalar <= Scalar::u64; }

/// Whether every number of one type is a number of a wider one. Any other needs the host's check.
bool always_fits(Scalar from, Scalar to) {
  const auto bits = [](Scalar scalar) {
    return with_type(scalar, []<class T>(T) { return std::numeric_limits<T>::digits; });
  };
  const auto is_signed = [](Scalar scalar) {
    return with_type(scalar, []<class T>(T) { return std::is_signed_v<T>; });
  };
  return (from == Scalar::f32 && to == Scalar::f64) ||
         (is_integer(from) && is_integer(to) && bits(from) < bits(to) &&
          (is_signed(to) || !is_signed(from)));
}

/// A device cannot choose groups that divide a count, or tell a driver's kernel the range's size.
bool can_count(const Work& work, const Variant& variant) {
  const CompiledKernel& kernel = variant.judge->kernel;
  return is_integer(work.count()->type->scalar) &&
         std::ranges::none_of(work.arguments, is_piece_value) &&
         (!kernel.sees_groups || work.group() || kernel.signature.required_group[0] != 0) &&
         (variant.is_own || kernel.facts.asks_size[0].empty());
}

/// After a `return` that comes before a barrier, PoCL may send all work-items of a group down the
/// first one's branch. The host is close at hand for such a device.
bool may_return_early(const Variant& variant) {
  const Facts& facts = variant.judge->kernel.facts;
  return !variant.on_cpu_device || (!facts.talks && facts.reductions.empty());
}

}  // namespace

LateForm late_form(const Work& work, const Variant& variant) {
  LateForm form;
  for (const Argument& argument : work.has_late ? work.arguments : std::span<Argument>()) {
    if (argument.late == Late::count) {
      form.count = argument.type->scalar;
    } else if (argument.late == Late::value) {
      const std::size_t parameter = parameter_for(work.arguments, variant, argument);
      const Type& wanted = variant.signature->parameters[parameter].type;
      const bool converts =
          is_number(*argument.type) && is_number(wanted) && argument.type->scalar != wanted.scalar;
      form.values.push_back(
          {static_cast<std::uint32_t>(parameter), converts ? argument.type->scalar : Scalar::none});
    }
  }
  form.kernel = work.has_late ? variant.signature->name : "";
  return form;
}

bool build_late_form(const Work& work, const Variant& variant, bool gated) try {
  if (!variant.forms || (work.count() != nullptr && !can_count(work, variant)) ||
      ((gated || work.count() != nullptr) && !may_return_early(variant))) {
    return false;
  }
  LateForm form = late_form(work, variant);
  form.gated = gated;
  const auto is_safe = [&](const LateForm::Value& value) {
    const Type& wanted = variant.signature->parameters[value.parameter].type;
    return value.scalar == Scalar::none ? wanted.size <= largest_late_value
                                        : always_fits(value.scalar, wanted.scalar);
  };
  if (!std::ranges::all_of(form.values, is_safe)) {
    return false;
  }
  variant.forms->get({.checks = variant.is_own ? work.device_checks : Checks::none, .late = form});
  return true;
} catch (const Error&) {
  return false;
}

Window read_late(const Work& work, const Variant* variant, Window window) {
  if (variant != nullptr) {
    SmallVector<Argument, 16> arguments;
    for (Argument argument : work.arguments) {
      if (argument.late == Late::value) {
        argument.late = Late::no;
        argument.role = Role::value;
      } else if (argument.role == Role::param && is_number(*argument.type)) {
        argument.late = Late::value;  // its replay has checked it
      }
      arguments.push_back(argument);
    }
    check_arguments(*variant, arguments, last_extent(work.range));
  }
  if (const Argument* count = work.count()) {
    std::uint64_t size = 0;
    if (!convert_number(count->type->scalar, count->data, Scalar::u64, size) ||
        size > work.range[0]) {
      throw overflow_error(work, number_text(count->type->scalar, count->data));
    }
    window = {0, size};
  }
  return window;
}

Error overflow_error(const Work& work, const std::string& count) {
  return {ErrorCode::out_of_bounds,
          text(work.label(), ": the count of up_to() is ", count,
               ", but it must be from 0 to the capacity, ", work.range[0])};
}

}  // namespace ceria::detail
