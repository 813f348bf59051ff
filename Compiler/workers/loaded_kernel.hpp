#pragma once

#include "Compiler/client/native_code.hpp"
#include "TaskManager/kernel/program.hpp"

namespace ceria::compiler {

/// Loads the native code of a file that was compiled, and makes a `WorkerKernel` of each kernel.
detail::Program load_kernels(const Result& result);

}  // namespace ceria::compiler
