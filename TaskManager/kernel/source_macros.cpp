#include "TaskManager/kernel/source_macros.hpp"

#include "TaskManager/base/hash.hpp"
#include "TaskManager/base/text.hpp"

// Compiler/front/header_names.cpp reads both of these.
namespace ceria::detail {

std::string header_question(const std::string& site, std::string_view operand) {
  return text("#ifdef __CERIA__\n#pragma ceria_header ", site, " ", operand, "\n#endif\n");
}

std::string definition_note(const LogicalLine& line) {
  static constexpr const char* prefix = "CERIA_DEFINITION_OF_";
  if (line.directive() == "pragma") {
    const std::string_view word = leading_identifier(line.operand());
    const std::size_t quote = line.code.find('"');
    const bool stacks = (word == "push_macro" || word == "pop_macro") && quote != std::string::npos;
    return stacks ? std::string(line.code).insert(quote + 1, prefix) + "\n" : "";
  }
  if (line.directive() != "define" && line.directive() != "undef") {
    return {};
  }
  const std::string note = text(prefix, leading_identifier(line.operand()));
  const std::uint64_t hash = stable_hash(text(line.directive(), " ", line.operand()));
  return text("#undef ", note, "\n#define ", note, " ", hash >> 1U, "\n");
}

}  // namespace ceria::detail
