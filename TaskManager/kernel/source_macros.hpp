#pragma once

#include "TaskManager/kernel/source_text.hpp"

#include <map>
#include <string>
#include <string_view>

/// Headers that a macro names, as in `#include HEADER`. Only a preprocessor can expand the macro,
/// so the inlined text asks `ceria-compiler` with a pragma, and is made again with its answers.
/// A driver defines other macros and may take other branches. So the text also tracks which
/// definition of each macro is in force, and is an error where that would name another header.
namespace ceria::detail {

struct HeaderName {
  std::string header;     ///< `"name"` or `<name>`; empty if the macro gives neither
  std::string condition;  ///< for an `#if`: the macros are as they were for `ceria-compiler`

  bool operator==(const HeaderName&) const = default;
};

/// The compiler's answers for one text.
struct HeaderNames {
  std::map<std::string, HeaderName> by_site;  ///< of the questions that it reached
  std::string why_none{};                     ///< if it could not be asked
};

/// Lines that ask what `operand` stands for. `site` is an identifier.
std::string header_question(const std::string& site, std::string_view operand);

/// Lines to follow one that changes a macro, which note the definition that is now in force. Empty
/// for any other line.
std::string definition_note(const LogicalLine& line);

}  // namespace ceria::detail
