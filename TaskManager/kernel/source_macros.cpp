#include "TaskManager/kernel/source_macros.hpp"

#include "TaskManager/base/hash.hpp"
#include "TaskManager/base/text.hpp"

// Compiler/front/header_names.cpp reads both of these.
namespace ceria::detail {

std::string header_question(const std::string& site, std::string_view operand) {
  return text("#ifdef __CERIA__\n#pragma ceria_header ", site, " ", operand, "\n#endif\n");
}

std::string definition_note(const LogicalLine& line) {
  const std::string note = text("CERIA_DEFINITION_OF_", leading_identifier(line.operand()));
  const std::uint64_t hash = stable_hash(text(line.directive(), " ", line.operand()));
  return text("#undef ", note, "\n#define ", note, " ", hash >> 1U, "\n");
}

}  // namespace ceria::detail
