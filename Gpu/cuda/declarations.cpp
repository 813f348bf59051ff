#include "Gpu/cuda/declarations.hpp"

#include <algorithm>

namespace ceria::detail::cuda {
namespace {

bool is_word(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         static_cast<unsigned char>(c) >= 0x80;
}

/// Words and single marks, without comments, literals and directives.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : text_(text) {}

  /// Empty at the end.
  std::string_view next() {
    while (!text_.empty()) {
      const char c = text_.front();
      if (text_.starts_with("/*")) {
        take(std::min(text_.find("*/", 2), text_.size()) + 2);
      } else if (c == '#' || text_.starts_with("//")) {
        skip_to('\n');
      } else if (c == '"' || c == '\'') {
        skip_to(c);
      } else if (is_word(c)) {
        return take(word_length());
      } else if (const std::string_view mark = take(1); c > ' ') {
        return mark;
      }
    }
    return {};
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view taken = text_.substr(0, count);
    text_.remove_prefix(taken.size());
    return taken;
  }

  [[nodiscard]] std::size_t word_length() const {
    const bool number = text_[0] >= '0' && text_[0] <= '9';
    std::size_t length = 1;
    while (length < text_.size() && (is_word(text_[length]) || (number && text_[length] == '\''))) {
      ++length;
    }
    return length;
  }

  /// Passes the next `end` that is not escaped, or the line's end.
  void skip_to(char end) {
    std::size_t at = 1;
    while (at < text_.size() && text_[at] != end && text_[at] != '\n') {
      at += text_[at] == '\\' ? 2 : 1;
    }
    take(at + 1);
  }

  std::string_view text_;
};

template <class... Words>
bool is_one_of(std::string_view word, Words... words) {
  return ((word == words) || ...);
}

/// Reads up to the parenthesis that closes a parameter list. A parameter's name is its last word,
/// unless that is all of its type.
std::vector<std::string> read_parameters(Tokens& tokens) {
  std::vector<std::string> names;
  std::string_view name;
  bool has_type = false;
  bool has_default = false;
  int depth = 0;
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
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
    } else if (is_word(token[0])) {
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
Declaration read_kernel(Tokens& tokens) {
  Declaration kernel;
  bool in_arguments = false;  // of an explicit instance
  for (auto token = tokens.next(); !token.empty() && token != ";"; token = tokens.next()) {
    if (token == "(") {
      kernel.parameters = read_parameters(tokens);
      const bool attribute = kernel.name.starts_with("__") && kernel.name.ends_with("__");
      if (!attribute) {
        break;
      }
    } else if (token == "<") {
      in_arguments = true;
    } else if (is_word(token[0]) && !in_arguments) {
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
  Tokens tokens(source);
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token == "__global__") {
      kernels.push_back(read_kernel(tokens));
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
    } else if (in_namespace_head && is_word(token[0]) && token != "inline") {
      opening.append(token).append("::");
    }
  }
  return kernels;
}

}  // namespace ceria::detail::cuda
