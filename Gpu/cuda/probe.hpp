#pragma once

#include "TaskManager/kernel/signature.hpp"

#include <string>
#include <string_view>
#include <vector>

/// The compiler tells a kernel's parameter types through the mangled name of a template, the
/// probe, that is instantiated with facts about each of them.
namespace ceria::detail::cuda {

/// The probe's source. It goes before the user's defines, which could otherwise rewrite it.
std::string_view probe_source();

struct Probe {
  std::string declaration;  ///< goes after the user's source
  std::string expression;   ///< for the compiler to lower
};

/// The probe for a kernel. `pointer` has its type when read inside `scope`, such as "a::b::".
Probe make_probe(std::size_t number, std::string_view scope, const std::string& pointer);

/// The probe for a kernel that would take a pointer to the elements of a variable.
Probe make_variable_probe(std::size_t number, const std::string& name);

/// The parameters, without names, in the symbol that such an expression was lowered to.
std::vector<Parameter> read_probe(const std::string& symbol);

}  // namespace ceria::detail::cuda
