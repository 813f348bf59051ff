#pragma once

#include "TaskManager/facts/verdict.hpp"
#include "TaskManager/kernel/worker_kernel.hpp"

/// Why a file's kernel is not cut into pieces that see the whole problem.
namespace ceria::detail {

/// What keeps a driver from running such a piece, whatever the task; empty if nothing does.
std::string why_not_in_pieces(const WorkerKernel& kernel, Side language, unsigned dimensions);

/// For a parameter whose `use` has no `Partition`.
std::string why_not_apart(const WorkerKernel& kernel, const Verdict::Use& use,
                          std::size_t parameter);

}  // namespace ceria::detail
