#pragma once

#include "Compiler/client/messages.hpp"

#include <string>
#include <vector>

namespace clang {
class ASTContext;
}

namespace ceria::compiler {

struct FoundKernel {
  Kernel kernel;
  std::string symbol;  ///< its name in Clang's IR
};

struct FoundVariable {
  Parameter parameter;  ///< that would stand for it
  std::string symbol;
  bool is_unset = false;  ///< the file gives it no value
};

/// The `__constant__` and `__device__` variables that a CUDA file defines, but for `const` ones.
std::vector<FoundVariable> find_variables(clang::ASTContext& tree);

/// The kernels that a file defines, in its order. An instance is named as the request spells it.
std::vector<FoundKernel> find_kernels(clang::ASTContext& tree, const Request& request);

}  // namespace ceria::compiler
