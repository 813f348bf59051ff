#pragma once

#include "Runtime/device_choice.hpp"

#include <memory>

namespace ceria::detail {

class Core;

/// Null in a build without the kernel compiler.
std::unique_ptr<ProgramCompiler> worker_compiler();

/// Puts a manager together from CPU workers and a scheduler for each of `devices`.
std::shared_ptr<Core> assemble(const Settings& settings, Devices devices,
                               std::unique_ptr<ProgramCompiler> for_workers = nullptr);

}  // namespace ceria::detail
