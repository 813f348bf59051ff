#pragma once

#include "TaskManager/facts/verdict.hpp"
#include "TaskManager/kernel/worker_kernel.hpp"

namespace ceria::detail {

/// The `out_of_bounds` error for an access that was foreseen, or caught as the kernel ran.
Error error_for(const Violation& violation, const WorkerKernel& kernel, const Setting& setting);

}  // namespace ceria::detail
