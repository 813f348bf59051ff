#pragma once

#include "TaskManager/kernel/program_cache.hpp"

/// CUDA files that are more than device code in source form.
namespace ceria::detail {

/// "file:line: ... holds host code ...", or empty. It goes by common signs and does not preprocess,
/// so it only explains why a compiler has refused the file.
std::string find_host_code(const Source& source);

/// What Ceria's compiler makes of a file for the workers. Throws the reason if it makes nothing.
/// `programs` is null where there is no such compiler.
std::shared_ptr<const Program> build_for_workers(ProgramCache* programs,
                                                 const BuildRequest& request);

}  // namespace ceria::detail
