#pragma once

#include "Gpu/device.hpp"

#include <string>

namespace ceria::detail {

/// Whether NVRTC is installed. Nothing in this header needs a driver or a GPU.
bool has_cuda_compiler();

/// The oldest architecture that NVRTC compiles for, for a check on a machine without a GPU.
int oldest_cuda_architecture();

/// Names the compiler, its headers and the target, for the cache's key.
std::string cuda_compiler_identity(int architecture);

/// Compiles for `architecture` (90 is compute capability 9.0) and describes every kernel.
/// `notes` lists their symbols. `max_group_size` is from `__launch_bounds__` alone, and
/// `static_local_memory` is 0, until a device loads the code.
/// Throws `compile_failed`, or `unsupported` without NVRTC.
Binary compile_cuda(const BuildRequest& request, int architecture);

}  // namespace ceria::detail
