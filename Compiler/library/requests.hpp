#pragma once

#include "Compiler/client/messages.hpp"
#include "TaskManager/kernel/program.hpp"

/// The library's terms in the compiler's, and back. `file` is what messages call the source.
namespace ceria::compiler {

/// `cpu_level` is 0 for a request that is to be for a GPU.
Request request_for(const detail::BuildRequest& build, int cpu_level);

/// For a result without code.
Error refusal_of(const Result& result, const std::string& file);

detail::HeaderNames headers_of(const Result& result, const std::string& file);

}  // namespace ceria::compiler
