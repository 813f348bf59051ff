#include "TaskManager/device/verdicts.hpp"

#include "TaskManager/kernel/argument_check.hpp"
#include "TaskManager/kernel/reduction.hpp"

#include <cstring>

namespace ceria::detail {
namespace {

Setting::Scalar read_scalar(const Occasion& occasion, const Variant& variant,
                            Facts::Scalar scalar) {
  const std::size_t index = argument_for(occasion.work.arguments, variant, scalar.parameter);
  if (occasion.work.arguments[index].late == Late::value ||
      (!occasion.unread.empty() && occasion.unread[index].role == Role::param)) {
    return {};
  }
  std::uint64_t cell = 0;
  const auto* value = static_cast<const std::byte*>(
      value_of(occasion.work, occasion.work.arguments[index], occasion.window, occasion.params,
               variant.signature->parameters[scalar.parameter].type, cell));
  Setting::Scalar read{0, 1};
  std::memcpy(&read.bits, value + scalar.offset, scalar.bytes);
  return read;
}

Setting::Size read_size(const Occasion& occasion, const Variant& variant,
                        const Facts::Array& array) {
  const Work& work = occasion.work;
  std::size_t bytes = array.bytes;
  if (array.kind == Facts::Array::Kind::parameter) {
    const std::size_t index = argument_for(work.arguments, variant, array.parameter);
    bytes = bytes_of(argument_seen(work, index, occasion.window));
    return {bytes, work.arguments[index].role == Role::in ? 0 : bytes};
  }
  for (const Argument& argument : work.arguments) {
    if (argument.role == Role::local && array.kind == Facts::Array::Kind::dynamic) {
      bytes += bytes_of(argument);
    }
  }
  return {bytes, bytes};
}

}  // namespace

std::size_t parameter_for(std::span<const Argument> arguments, const Variant& variant,
                          const Argument& argument) {
  return static_cast<std::size_t>(
      std::count_if(arguments.data(), &argument,
                    [&](const Argument& earlier) { return has_parameter(earlier, variant.side); }));
}

bool sums_exactly(const Work& work, const Variant* variant, const Argument& argument) {
  if (variant == nullptr || !variant->is_own || !is_exact(argument)) {
    return false;
  }
  const std::size_t parameter = parameter_for(work.arguments, *variant, argument);
  return parameter < 64 && (variant->judge->kernel.facts.summed >> parameter & 1) != 0;
}

std::uint64_t exact_sums(const Work& work, const Variant& variant) {
  std::uint64_t parameters = 0;
  for (const Argument& argument : work.reduces ? work.arguments : std::span<Argument>()) {
    if (sums_exactly(work, &variant, argument)) {
      parameters |= std::uint64_t{1} << parameter_for(work.arguments, variant, argument);
    }
  }
  return parameters;
}

std::size_t argument_for(std::span<const Argument> arguments, const Variant& variant,
                         std::size_t parameter) {
  for (std::size_t index = 0; index <= parameter && variant.side == Side::cuda; ++index) {
    parameter += has_parameter(arguments[index], variant.side) ? 0 : 1;
  }
  return parameter;
}

Setting setting_of(const Occasion& occasion, const Variant& variant) {
  const Work& work = occasion.work;
  const Facts& facts = variant.judge->kernel.facts;
  Setting setting;
  setting.range = range_seen(work, occasion.window).extent;
  setting.dimensions = work.range.dimensions;
  if (const std::optional<Range> group = work.group()) {
    setting.group = group->extent;
  }
  for (const Facts::Scalar scalar : facts.scalars) {
    setting.scalars.push_back(read_scalar(occasion, variant, scalar));
  }
  for (const Facts::Array& array : facts.arrays) {
    setting.sizes.push_back(read_size(occasion, variant, array));
  }
  setting.has_twins = std::ranges::any_of(work.arguments, [&](const Argument& argument) {
    return writes(argument) && work.shares_bytes(argument);
  });
  return setting;
}

Checks checks_for(const Occasion& occasion, const Variant& variant) noexcept {
  const Work& work = occasion.work;
  if (!variant.is_own || !variant.checked) {
    return Checks::none;
  }
  const Checks foreseen = &variant == &work.kernel->cpu ? work.worker_checks : work.device_checks;
  if (!work.has_own_pieces() &&
      (foreseen == Checks::none || occasion.params.bytes == nullptr || work.count() != nullptr)) {
    return foreseen;
  }
  try {
    const Checks needed = variant.judge->verdict(setting_of(occasion, variant))->checks;
    // The form that was foreseen is compiled already.
    return needed == Checks::none ? needed : std::max(needed, foreseen);
  } catch (const std::bad_alloc&) {
    return Checks::all;
  }
}

}  // namespace ceria::detail
