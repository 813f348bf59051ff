#pragma once

#include "TaskManager/kernel/signature.hpp"

#include <string>
#include <string_view>
#include <vector>

/// What the symbols of C++ tell.
namespace ceria::detail::cuda {

/// As C++ spells it, without anonymous namespaces.
std::string demangle(const std::string& symbol);

/// The symbol of a variable such as "a::weights".
std::string mangle_variable(const std::string& name);

/// The items of a list that starts with a bracket, as in "<int, a<b, c>>" or "(float*, int)".
std::vector<std::string> items_of(std::string_view list);

struct KernelName {
  std::string name;        ///< "a::scale<float>"
  std::string parameters;  ///< "(float*, int)"; empty for an `extern "C"` kernel
};
KernelName read_symbol(const std::string& symbol);

/// Gives parameters the types that are spelled, where those are numbers, vectors or pointers.
/// Returns whether nothing is left to know.
bool take_types(const KernelName& spelling, std::vector<Parameter>& parameters);

}  // namespace ceria::detail::cuda
