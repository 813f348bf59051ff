#pragma once

#include "TaskManager/kernel/program_cache.hpp"

#include <functional>

namespace ceria::detail {

/// `request` with the headers inlined that macros name under its defines. `ask` compiles a text.
/// It is not called for a source without such headers.
BuildRequest with_named_headers(BuildRequest request,
                                const std::function<HeaderNames(const BuildRequest&)>& ask);

/// The same by way of the workers' programs, which are null without a compiler.
BuildRequest with_named_headers(BuildRequest request, ProgramCache* worker_programs);

}  // namespace ceria::detail
