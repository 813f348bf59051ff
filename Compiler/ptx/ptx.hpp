#pragma once

#include "Compiler/client/messages.hpp"
#include "Compiler/ir.hpp"

namespace ceria::compiler {

/// Replaces a kernel by a CUDA entry point that follows the calling convention, and in which the
/// primitives are CUDA's registers and barrier.
void make_ptx_entry(llvm::Function& function, Kernel& kernel);

/// LLVM 16's PTX for a rotation of 64 bits is wrong for a count above 63. This reduces the count.
void mask_rotations(llvm::Module& module);

}  // namespace ceria::compiler
