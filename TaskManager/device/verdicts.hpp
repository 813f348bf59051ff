#pragma once

#include "TaskManager/device/pieces.hpp"
#include "TaskManager/kernel/judge.hpp"

/// A task's arguments, as its kernel's facts see them.
namespace ceria::detail {

/// One run of a task, or of a piece of it.
struct Occasion {
  const Work& work;
  Window window = whole_window(work);
  ParamValues params{};
  /// The arguments as they were recorded, if their `Param`s are yet to be read.
  std::span<const Argument> unread{};
};

/// The variant has facts, and its parameters suit the task's arguments.
Setting setting_of(const Occasion& occasion, const Variant& variant);

/// The checks with which a variant must run a task that was examined.
Checks checks_for(const Occasion& occasion, const Variant& variant) noexcept;

/// The index among a task's arguments of one of the variant's parameters.
std::size_t argument_for(std::span<const Argument> arguments, const Variant& variant,
                         std::size_t parameter);
/// The other way round.
std::size_t parameter_for(std::span<const Argument> arguments, const Variant& variant,
                          const Argument& argument);

/// Whether the variant's copy of one of the task's reductions is the words of exact sums.
bool sums_exactly(const Work& work, const Variant* variant, const Argument& argument);
/// A bit for the parameter of each of those.
std::uint64_t exact_sums(const Work& work, const Variant& variant);

}  // namespace ceria::detail
