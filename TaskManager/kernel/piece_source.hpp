#pragma once

#include "TaskManager/kernel/compiled_kernel.hpp"

namespace ceria::detail {

/// The file of an OpenCL kernel, changed so that a driver can run a piece of it that sees the whole
/// problem. That is launched with a global offset, and on only some bytes of each buffer. So the
/// kernel takes one more `ulong` for each buffer: how many of its bytes come before those.
///
/// The kernel's `text` must be known.
BuildRequest request_for_pieces(const BuildRequest& request, const CompiledKernel& kernel);

}  // namespace ceria::detail
