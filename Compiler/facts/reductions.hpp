#pragma once

#include "Compiler/facts/facts.hpp"

/// The uses of <ceria/reduce.h>, in two passes with the facts and the checks between them.
///
/// A work-item keeps its values to itself until the kernel's end, where all of its group arrive
/// whichever way they took, and combine them. So the kernel needs no barrier of its own for that,
/// and no group that divides its range. Where a use was, a *marker* stands for its access.
namespace ceria::compiler {

/// Of the call for each use at the kernel's end, and followed by such as "sum_double". It takes the
/// total's parameter, the offset in that, the value, and the operation's identity.
inline constexpr llvm::StringLiteral gather_prefix = "__ceria_gather_";
/// The metadata of a marker. It has such a name only if the value must be committed in its place.
inline constexpr llvm::StringLiteral marker_kind = "ceria.reduction";

[[nodiscard]] bool has_reductions(const llvm::Module& module);

/// Leaves markers and those calls, and finds `Facts::reductions` and the three fields after it.
void defer_reductions(llvm::Function& function, Kernel& kernel);

/// Replaces both by the functions of `builtins/reductions.h`, which `library` has.
void lower_reductions(Pipeline& pipeline, const Machine& machine, const Request& request,
                      llvm::StringRef library);

}  // namespace ceria::compiler
