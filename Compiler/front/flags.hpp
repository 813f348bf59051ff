#pragma once

#include "Compiler/client/messages.hpp"

#include <string>
#include <vector>

namespace ceria::compiler {

/// The command line of `clang -cc1`, with the input last. Throws `NotTaken` for an option that only
/// a driver knows.
std::vector<std::string> clang_flags(const Request& request);

}  // namespace ceria::compiler
