#pragma once

#include "Runtime/device_choice.hpp"

#include <memory>

namespace ceria::detail {

class Core;

/// Puts a manager together from CPU workers and a scheduler for each of `devices`.
std::shared_ptr<Core> assemble(const Settings& settings, Devices devices);

}  // namespace ceria::detail
