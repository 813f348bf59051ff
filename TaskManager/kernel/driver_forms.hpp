#pragma once

#include "TaskManager/kernel/compiled_kernel.hpp"

namespace ceria::detail {

/// The file of an OpenCL kernel, changed so that a driver can run a piece of it that sees the whole
/// problem. That is launched with a global offset, and on only some bytes of each buffer. So the
/// kernel takes one more `ulong` for each buffer: how many of its bytes come before those.
///
/// The kernel's `text` must be known.
BuildRequest request_for_pieces(const BuildRequest& request, const CompiledKernel& kernel);

/// The same for a late form. After its own parameters, whose late values it ignores, the kernel
/// takes the buffer of each of those. For a count it then takes that buffer, the capacity in 64
/// bits and the launch's number in 32. With a count or a gate, the `FaultFlags` come last.
BuildRequest request_for_late(const BuildRequest& request, const CompiledKernel& kernel,
                              const LateForm& form);

}  // namespace ceria::detail
