#pragma once

#include "Compiler/client/messages.hpp"
#include "Compiler/ir.hpp"
#include "Compiler/machine.hpp"

#include <memory>

/// The passes that both targets use, in the order in which they run.
namespace ceria::compiler {

/// Makes every integer division defined: a divisor of 0, or of -1 under the least number, counts
/// as 1. It comes first, since an optimiser would assume that these never happen.
void guard_divisions(llvm::Module& module);

/// For CUDA C++: gives a shift by the width or more, and a float that does not fit 8 or 16 bits,
/// the results that they have on a GPU. C++ gives them none, but kernels count on these.
void define_as_on_gpu(llvm::Module& module);

/// Inlines the file's own functions into its kernels, and removes all that they do not use.
void flatten_kernels(llvm::Module& module, std::size_t kernels, const Machine& machine);

/// Gives a flat kernel the parameters that stand for variables, and uses those in their place.
void pass_symbols(llvm::Function& function, Kernel& kernel);

/// Throws `NotTaken` for a kernel that needs what neither target has.
void screen_kernel(llvm::Function& function, Kernel& kernel);

/// Finds `static_local_memory` and `sees_groups`.
void describe_groups(llvm::Function& function, Kernel& kernel);

/// Emits a call that prints a C format. Each value is an `int`, a `long`, a `double` or a pointer.
/// Returns 0, or a negative `int` after a failure.
using Print = llvm::function_ref<llvm::Value*(llvm::IRBuilder<>& builder, llvm::Value* format,
                                              llvm::ArrayRef<llvm::Value*> values)>;

/// Rewrites each `printf`, with its vectors, as calls of `print` with at most `most_values` each.
void lower_printf(llvm::Function& function, std::size_t most_values, Print print);

/// Defines and inlines the built-in functions that a module calls. Each comes from the first of
/// these that has it: `common.cl`, the bitcode in `libraries`, and libclc.
void link_builtins(llvm::Module& module, llvm::ArrayRef<llvm::StringRef> libraries,
                   const Machine& machine);

/// Throws `NotTaken` if a kernel still calls a function that nothing defines.
void screen_calls(llvm::Function& function, Kernel& kernel);

/// Gives each work-item its own copy of a struct that is passed by value.
void copy_struct_arguments(llvm::Function& function, Kernel& kernel);
/// For native code, whose caller then need not copy it too.
void pass_structs_by_address(llvm::Function& function, Kernel& kernel);

/// Clang leaves it open whether `a * b + c` in one expression is rounded once or twice. This makes
/// it once, so that both targets agree whatever their optimisers know of the operands.
void settle_fusion(llvm::Function& function, Kernel& kernel);

/// Returns the module with all that was in the address spaces `from` moved to `to`.
std::unique_ptr<llvm::Module> merge_address_spaces(const llvm::Module& module,
                                                   llvm::ArrayRef<unsigned> from, unsigned to);

}  // namespace ceria::compiler
