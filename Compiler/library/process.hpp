#pragma once

#include "Compiler/client/messages.hpp"

#include <filesystem>

/// Finding and running `ceria-compiler`.
namespace ceria::compiler {

/// Throws `unsupported`, with the places that were tried, if there is none.
std::filesystem::path find_program();

/// Returns the encoded result. Throws `unsupported` if the program cannot start, `limit_exceeded`
/// if it runs out of time, and `compile_failed` if it crashes. `file` is what messages call the
/// source.
std::string run_program(const std::filesystem::path& program, const Request& request,
                        const std::string& file);

}  // namespace ceria::compiler
