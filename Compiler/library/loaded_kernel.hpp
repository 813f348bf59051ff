#pragma once

#include "Compiler/client/native_code.hpp"
#include "TaskManager/kernel/compiled_kernel.hpp"

namespace ceria::compiler {

/// Both load a file that was compiled, and make a `CompiledKernel` of each kernel. Here those that
/// have code are `WorkerKernel`s.
detail::Program load_native(const Result& result);

/// The image's bytes are what the target has made of the PTX.
detail::Program load_assembled(const Result& result, detail::PtxTarget& target);

}  // namespace ceria::compiler
