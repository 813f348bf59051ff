#pragma once

#include "Compiler/client/messages.hpp"
#include "Compiler/ir.hpp"

#include <memory>

namespace ceria::compiler {

/// Runs Clang. Fills in the result's log, files and signatures, and returns unoptimised IR with
/// line numbers, in which each kernel has its `kernel_symbol`. Throws if the file has errors.
std::unique_ptr<llvm::Module> parse(const Request& request, llvm::LLVMContext& context,
                                    Result& result);

}  // namespace ceria::compiler
