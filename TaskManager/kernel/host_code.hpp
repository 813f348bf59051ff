#pragma once

#include "TaskManager/kernel/source.hpp"

/// CUDA files that are more than device code in source form.
namespace ceria::detail {

/// "file:line: ... holds host code ...", or empty. It goes by common signs and does not preprocess,
/// so it only explains why a compiler has refused the file.
std::string find_host_code(const Source& source);

}  // namespace ceria::detail
