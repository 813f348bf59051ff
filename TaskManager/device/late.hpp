#pragma once

#include "TaskManager/device/pieces.hpp"
#include "TaskManager/facts/late_form.hpp"

#include <ceria/error.hpp>

/// The late arguments of a task: `value_of`, and the count of `up_to`. A device reads them itself
/// if its kernel has a form for that. Otherwise they come home before the launch.
namespace ceria::detail {

/// In bytes; a larger one comes home. Drivers take little more for all of a kernel's parameters.
inline constexpr std::size_t largest_late_value = 1024;

/// What the variant's code would have to read.
LateForm late_form(const Work& work, const Variant& variant);

/// Whether the variant has such a form, or also a gated one. It is compiled now.
bool build_late_form(const Work& work, const Variant& variant, bool gated);

/// Once they are at home: returns the window to run. Throws if a value does not suit its parameter
/// in `variant`, which is null for a closure, or if the count is too large.
Window read_late(const Work& work, const Variant* variant, Window window);

Error overflow_error(const Work& work, const std::string& count);

}  // namespace ceria::detail
