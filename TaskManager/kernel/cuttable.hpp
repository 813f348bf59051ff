#pragma once

#include "TaskManager/facts/verdict.hpp"
#include "TaskManager/kernel/compiled_kernel.hpp"

/// Why a file's kernel is not cut into pieces that see the whole problem.
namespace ceria::detail {

/// What keeps a device from running such a piece, whatever the task; empty if nothing does.
/// `by_driver` says that it is not Ceria's own compiler that makes the code.
std::string why_not_in_pieces(const CompiledKernel& kernel, bool by_driver, unsigned dimensions);

/// For one of `Facts::arrays` whose `use` has no `Partition`.
std::string why_not_apart(const CompiledKernel& kernel, const Verdict::Use& use, std::size_t array);

}  // namespace ceria::detail
