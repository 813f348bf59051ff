#include "Gpu/cuda/declarations.hpp"

#include "TaskManager/kernel/source_text.hpp"

#include <algorithm>

namespace ceria::detail::cuda {
namespace {

template <class... Words>
bool is_one_of(std::string_view word, Words... words) {
  return ((word == words) || ...);
}

/// Reads up to the parenthesis that closes a parameter list. A parameter's name is its last word,
/// unless that is all of its type.
std::vector<std::string> read_parameters(std::string_view& code) {
  std::vector<std::string> names;
  std::string_view name;
  bool has_type = false;
  bool has_default = false;
  int depth = 0;
  for (auto token = take_token(code); !token.empty(); token = take_token(code)) {
    if (depth == 0 && is_one_of(token, ",", ")")) {
      names.emplace_back(name);
      if (token == ")") {
        break;
      }
      name = {};
      has_type = has_default = false;
    } else if (is_one_of(token, "(", "[", "{", "<")) {
      ++depth;
    } else if (is_one_of(token, ")", "]", "}", ">")) {
      depth = std::max(depth - 1, 0);
    } else if (depth > 0 || has_default || token.starts_with("__restrict") ||
               is_one_of(token, "const", "volatile", "struct", "typename", "__grid_constant__")) {
      continue;
    } else if (is_word_character(token[0])) {
      const bool keyword = is_one_of(token, "char", "short", "int", "long", "double");
      name = has_type && !keyword ? token : std::string_view();
      has_type = true;
    } else if (token == "=") {
      has_default = true;
    } else {
      name = {};
      has_type = token != ":";
    }
  }
  return names;
}

/// Reads what follows `__global__`. Attributes such as `__launch_bounds__(...)` are passed over.
Declaration read_kernel(std::string_view& code) {
  Declaration kernel;
  bool in_arguments = false;  // of an explicit instance
  for (auto token = take_token(code); !token.empty() && token != ";"; token = take_token(code)) {
    if (token == "(") {
      kernel.parameters = read_parameters(code);
      const bool attribute = kernel.name.starts_with("__") && kernel.name.ends_with("__");
      if (!attribute) {
        break;
      }
    } else if (token == "<") {
      in_arguments = true;
    } else if (is_word_character(token[0]) && !in_arguments) {
      kernel.name = token;
    }
  }
  return kernel;
}

}  // namespace

std::vector<Declaration> find_declarations(std::string_view source) {
  std::vector<Declaration> kernels;
  std::vector<std::string> scopes{""};  // one for each open brace
  std::string opening;                  // the namespace that the next brace opens
  bool in_namespace_head = false;
  const std::string bare = bare_code(source);
  std::string_view code = bare;
  for (auto token = take_token(code); !token.empty(); token = take_token(code)) {
    if (token == "__global__") {
      kernels.push_back(read_kernel(code));
      kernels.back().scope = scopes.back();
    } else if (token == "namespace") {
      in_namespace_head = true;
    } else if (token == "{" || token == ";") {
      if (token == "{") {
        scopes.push_back(scopes.back() + opening);
      }
      opening.clear();
      in_namespace_head = false;
    } else if (token == "}" && scopes.size() > 1) {
      scopes.pop_back();
    } else if (in_namespace_head && is_word_character(token[0]) && token != "inline") {
      opening.append(token).append("::");
    }
  }
  return kernels;
}

bool declares_without_value(std::string_view source, std::string_view name) {
  const std::string bare = bare_code(source);
  std::string_view code = bare;
  bool is_constant = false;  // the statement so far
  bool is_named = false;     // the declarator so far
  bool is_declared = false;
  int depth = 0;
  for (auto token = take_token(code); !token.empty(); token = take_token(code)) {
    if (is_named && depth == 0 && is_one_of(token, "=", "{", "(")) {
      return false;
    }
    depth += static_cast<int>(token == "[") - static_cast<int>(token == "]");
    is_constant = token == "__constant__" || (is_constant && token != ";");
    is_named = (is_constant && token == name) || (is_named && !is_one_of(token, ";", ","));
    is_declared |= is_named;
  }
  return is_declared;
}

}  // namespace ceria::detail::cuda
