#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ceria::detail::cuda {

/// A `__global__` function as the source spells it.
struct Declaration {
  std::string scope;  ///< its named namespaces, as in "a::b::"
  std::string name;
  std::vector<std::string> parameters;  ///< their names; empty for one without
};

/// Finds what compiled code no longer tells: the names of parameters, and the namespace of an
/// `extern "C"` kernel. It does not preprocess, so it misses a kernel that a macro declares.
std::vector<Declaration> find_declarations(std::string_view source);

/// Whether the source declares a `__constant__` variable of that name, and never gives it a value.
bool declares_without_value(std::string_view source, std::string_view name);

}  // namespace ceria::detail::cuda
