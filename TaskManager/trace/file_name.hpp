#pragma once

#include "TaskManager/trace/draft_file.hpp"

namespace ceria::detail::trace {

/// A draft for a trace that is to go to `wanted`, or to a name made from it: each MPI rank has its
/// own, and so has a manager whose name another has taken.
std::unique_ptr<DraftFile> claim_trace_file(const std::filesystem::path& wanted);

}  // namespace ceria::detail::trace
