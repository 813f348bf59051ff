#pragma once

#include "Runtime/device_choice.hpp"

#include <memory>

namespace ceria::detail {

class Core;

/// Ceria's own compiler for a GPU, or else for the workers. Null in a build without it.
std::unique_ptr<ProgramCompiler> own_compiler(PtxTarget* target = nullptr);

/// Puts a manager together from CPU workers and a scheduler for each of `devices`. Those get
/// Ceria's own compiler only if the workers do.
std::shared_ptr<Core> assemble(const Settings& settings, Devices devices,
                               std::unique_ptr<ProgramCompiler> for_workers = nullptr);

}  // namespace ceria::detail
