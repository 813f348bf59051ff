#pragma once

#include "TaskManager/kernel/program.hpp"

namespace ceria::compiler {

/// Has `ceria-compiler` make native code, whose kernels are `WorkerKernel`s. It looks for that
/// program when it is first asked for one.
std::unique_ptr<detail::ProgramCompiler> make_worker_compiler();

}  // namespace ceria::compiler
