#pragma once

#include "TaskManager/kernel/source_conditions.hpp"
#include "TaskManager/kernel/source_encoding.hpp"
#include "TaskManager/kernel/source_files.hpp"

#include <ceria/error.hpp>

namespace ceria::detail {

inline bool opens_condition(const LogicalLine& line) { return line.directive().starts_with("if"); }
inline bool starts_branch(const LogicalLine& line) { return line.directive().starts_with("el"); }
inline bool closes_condition(const LogicalLine& line) { return line.directive() == "endif"; }
inline bool is_pragma_once(const LogicalLine& line) {
  return line.directive() == "pragma" && line.operand() == "once";
}

/// A kernel file or a header, read and split.
struct SplitFile {
  SplitFile(SourcePlace where, std::string shown, std::string_view bytes)
      : place(std::move(where)),
        name(std::move(shown)),
        text(clean_text(bytes, name)),
        lines(logical_lines(text)) {
    check_structure();
  }
  SplitFile(const SplitFile&) = delete;
  SplitFile& operator=(const SplitFile&) = delete;

  [[nodiscard]] std::string at(const LogicalLine& line) const {
    return name + ":" + std::to_string(line.number) + ": ";
  }

  /// Finds the guard, and refuses what would leak into the including file.
  void check_structure() {
    std::vector<const LogicalLine*> open;
    std::size_t parts = 0;  // at the top level, where a guarded file has just one
    const auto refuse = [&](const LogicalLine& line, const char* problem) {
      throw Error(ErrorCode::compile_failed, at(line) + "error: " + problem);
    };
    for (const LogicalLine& line : lines) {
      if (line.open_comment) {
        refuse(line, "this comment is never closed");
      }
      if (open.empty() && !line.code.empty() && !is_pragma_once(line) && ++parts == 1) {
        guard = macro_required_absent(line);
        guard_line = &line;
      }
      if (opens_condition(line)) {
        open.push_back(&line);
      } else if (open.empty() && (starts_branch(line) || closes_condition(line))) {
        refuse(line, "this line has no #if before it");
      } else if (closes_condition(line)) {
        open.pop_back();
      } else if (starts_branch(line) && open.size() == 1) {
        ++parts;
      }
    }
    if (!open.empty()) {
      refuse(*open.back(), "this condition has no #endif");
    }
    if (parts != 1 || guard.empty()) {
      guard.clear();
      guard_line = nullptr;
    }
  }

  SourcePlace place;
  std::string name;
  std::string text;
  std::vector<LogicalLine> lines;
  std::string guard;  ///< the macro of an `#ifndef` around the whole file
  const LogicalLine* guard_line = nullptr;
  std::string once;  ///< the macro that stands in for `#pragma once`
};

}  // namespace ceria::detail
