#pragma once

#include <memory>

/// Drivers are loaded late, so they shut down before a static manager is destroyed, and before a
/// program that calls `exit` with work pending has stopped using them. The guard finishes the
/// managers' work first, and marks them as `exiting` so that they leave the drivers alone.
namespace ceria::detail {

class Core;

/// Called for each manager that has devices.
void guard_exit(const std::shared_ptr<Core>& core);

/// Called after a driver has been loaded or has compiled, so that the guard acts before it ends.
void renew_exit_guard();

}  // namespace ceria::detail
