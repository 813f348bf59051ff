#pragma once

#include "TaskManager/facts/verdict.hpp"
#include "TaskManager/kernel/compiled_kernel.hpp"

namespace ceria::detail {

/// The `out_of_bounds` error for an access that was foreseen.
Error error_for(const Violation& violation, const CompiledKernel& kernel, const Setting& setting);

/// The same for an encoded `Fault`, which the kernel has had as it ran.
Error error_for_fault(std::uint64_t code, const CompiledKernel& kernel, const Setting& setting);

}  // namespace ceria::detail
