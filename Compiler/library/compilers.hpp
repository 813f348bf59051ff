#pragma once

#include "TaskManager/kernel/compiled_kernel.hpp"

namespace ceria::compiler {

/// Has `ceria-compiler` make code for a GPU, or with null for the workers. Its kernels are
/// `CompiledKernel`s. It looks for that program when it is first asked for one.
std::unique_ptr<detail::ProgramCompiler> make_compiler(detail::PtxTarget* target);

}  // namespace ceria::compiler
