#include "TaskManager/kernel/has_include.hpp"

#include "TaskManager/base/text.hpp"

namespace ceria::detail {
namespace {

constexpr std::string_view has_include = "__has_include";

/// What `code` has between the parenthesis that it starts with and the one that matches.
std::optional<std::string_view> in_parentheses(std::string_view code) {
  int depth = 0;
  for (std::size_t at = 0; code.starts_with('(') && at < code.size(); ++at) {
    at += depth == 1 ? leading_header(code.substr(at)).size() : 0;
    const std::string_view rest = code.substr(at);
    depth += rest.starts_with('(') ? 1 : rest.starts_with(')') ? -1 : 0;
    if (depth == 0) {
      return code.substr(1, at - 1);
    }
  }
  return std::nullopt;
}

/// Removes the rest of a string or a character, whose opening `quote` has been taken.
void skip_literal(std::string_view& code, std::string_view quote) {
  for (auto token = take_token(code); !token.empty() && token != quote; token = take_token(code)) {
    code.remove_prefix(token == "\\" && !code.empty() ? 1 : 0);
  }
}

}  // namespace

/// What a line defines; empty for an `#if`.
struct HeaderTests::Macro {
  std::string_view name;
  std::string_view parameters;
};

std::string HeaderTests::replacement(std::string_view word, std::string_view operand,
                                     const Macro& defined, const Answer& answer) {
  const std::string_view wrapper = word == has_include ? "" : word;
  if (!defined.name.empty() && operand == defined.parameters) {
    wrappers_.emplace(defined.name);
    return text(wrapper, "(", operand, ")");
  }
  if (!defined.name.empty() && leading_header(operand).empty()) {
    return text("\"Ceria cannot tell which header ", defined.name,
                " tests for; use __has_include in the #if itself\"");
  }
  const std::optional<bool> found = answer(operand);
  return text(wrapper, "(", found ? text(*found) : text(has_include, "(", operand, ")"), ")");
}

std::optional<std::string> HeaderTests::rewrite(const LogicalLine& line, const Answer& answer) {
  if (wrappers_.empty() && line.code.find(has_include) == std::string::npos) {
    return std::nullopt;
  }
  std::string_view rest = line.operand();
  Macro defined;
  if (line.directive() == "define") {
    defined.name = take_token(rest);
    if (const auto parameters = in_parentheses(rest)) {
      defined.parameters = trim_blanks(*parameters);
      rest.remove_prefix(parameters->size() + 2);
    } else if (const auto body = trim_blanks(rest);
               body == has_include || wrappers_.contains(body)) {
      wrappers_.emplace(defined.name);
      return text("#define ", defined.name, " ", body == has_include ? "" : body);
    }
  } else if (line.directive() != "if" && line.directive() != "elif") {
    wrappers_.erase(std::string(line.directive() == "undef" ? rest : ""));
    return std::nullopt;
  }
  std::string code;
  const char* copied = line.code.data();
  for (auto word = take_token(rest); !word.empty(); word = take_token(rest)) {
    if (word == "\"" || word == "'") {
      skip_literal(rest, word);
      continue;
    }
    const bool tests = word == has_include || wrappers_.contains(word);
    if (const auto operand = tests ? in_parentheses(trim_blanks(rest)) : std::nullopt) {
      code.append(copied, word.data()) += replacement(word, trim_blanks(*operand), defined, answer);
      copied = operand->data() + operand->size() + 1;
      rest.remove_prefix(copied - rest.data());
    }
  }
  return code.empty() ? std::nullopt : std::optional(code + copied);
}

}  // namespace ceria::detail
