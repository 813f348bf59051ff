#pragma once

#include "Gpu/cuda/contents.hpp"
#include "Gpu/device.hpp"

#include <functional>
#include <string>

namespace ceria::detail {

/// Whether NVRTC is installed. Nothing in this header needs a driver or a GPU.
bool has_cuda_compiler();

/// The oldest architecture that NVRTC compiles for, for a check on a machine without a GPU.
int oldest_cuda_architecture();

/// Names the compiler, its headers and the target, for the cache's key.
std::string cuda_compiler_identity(int architecture);

/// Asks a driver what is in a request's cubin or fatbin. Of variables it knows only the symbols
/// given.
using ImageReader = std::function<cuda::Contents(const BuildRequest&)>;

/// Compiles for `architecture` (90 is compute capability 9.0), unless the file is compiled, and
/// describes every kernel. `max_group_size` is from `__launch_bounds__` alone, and
/// `static_local_memory` is 0, until a device loads the code.
/// Throws `compile_failed`, or `unsupported` without NVRTC or a reader where that is needed.
Binary compile_cuda(const BuildRequest& request, int architecture,
                    const ImageReader& read_image = nullptr);

/// All of such a program but its code: the kernels cannot be launched.
Program describe_cuda(const Binary& binary);

}  // namespace ceria::detail
