#include "TaskManager/kernel/driver_macros.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/flags.hpp"
#include "TaskManager/kernel/source_text.hpp"
#include "TaskManager/kernel/split_file.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace ceria::detail {
namespace {

/// Those that drivers define: the reserved ones, extensions, a few of their own, and built-in
/// functions.
bool may_be_drivers(std::string_view name, bool tests_definition) {
  static constexpr std::array<std::string_view, 10> starts{
      "_",    "CL_",  "CLK_",  "FP_FAST_", "NV_",
      "CUDA", "POCL", "CLANG", "LLVM_",    "ENABLE_CONFORMANCE"};
  return (tests_definition && name.front() >= 'a' && name.front() <= 'z') ||
         name.starts_with("cl_") ||
         std::ranges::any_of(starts, [&](std::string_view s) { return name.starts_with(s); });
}

/// Each compiler of a language defines these, or none does, but their values differ.
bool is_version(std::string_view name) {
  return name == "__OPENCL_VERSION__" || name == "__OPENCL_C_VERSION__" || name == "__cplusplus" ||
         name == "__CUDA_ARCH__" || name == "__CUDACC__";
}

class MacroScan {
 public:
  MacroScan(const std::vector<LogicalLine>& lines, Compilers among) : among_(among) {
    for (const LogicalLine& line : lines) {
      if (line.directive() == "define") {
        const std::string_view name = leading_identifier(line.operand());
        bodies_.emplace(name, trim_blanks(line.operand().substr(name.size())));
      }
    }
  }

  /// The first macro of a driver's that a condition depends on, also through the file's own.
  std::string_view in_condition(std::string_view rest, bool tests_definition) {
    for (std::string_view word = take_token(rest); !word.empty(); word = take_token(rest)) {
      if (word == "defined" || word == "(") {
        tests_definition |= word == "defined";
        continue;
      }
      const bool only_defined = std::exchange(tests_definition, false);
      const auto [first, last] = bodies_.equal_range(word);
      // Any other definition may be a default for what a driver defines.
      const auto marks = [](const auto& body) { return body.second.empty() || body.second == "1"; };
      const bool is_guard = only_defined && first != last && !word.starts_with("cl_") &&
                            std::all_of(first, last, marks);
      const bool may_differ = among_ == Compilers::any
                                  ? may_be_drivers(word, only_defined)
                                  : word == "__CERIA_WORKERS__" || word == "__CERIA_PTX__";
      if (may_differ && !is_guard && !own.contains(word) && !(only_defined && is_version(word)) &&
          !word.starts_with("__ceria")) {
        return word;
      }
      for (auto body = first; body != last && !only_defined && seen_.insert(&*body).second;
           ++body) {
        if (const std::string_view found = in_condition(body->second, false); !found.empty()) {
          seen_.clear();
          return found;
        }
      }
    }
    return {};
  }

  std::set<std::string_view> own;  ///< what the file has defined so far, for every compiler

 private:
  Compilers among_;
  std::multimap<std::string_view, std::string_view> bodies_;
  std::set<const void*> seen_;  ///< bodies that are being searched, or have nothing
};

std::string_view version_in(std::string_view rest) {
  for (std::string_view word = take_token(rest); !word.empty(); word = take_token(rest)) {
    if (is_version(word) || word.starts_with("__CUDACC_VER") || word.starts_with("__clang")) {
      return word;
    }
  }
  return {};
}

}  // namespace

std::string why_code_differs(const BuildRequest& request, Compilers among) {
  const std::string all =
      define_lines(parse_flags(request.options).defines) + request.defines + request.source->text;
  const std::vector<LogicalLine> lines = logical_lines(all);
  MacroScan scan(lines, among);
  LineMarks marks{request.source->name};
  std::vector<std::string> doubts;  // one for each open condition; empty if all agree on it
  for (const LogicalLine& line : lines) {
    const std::string_view directive = line.directive();
    const std::string_view operand = line.operand();
    const auto depends_on = [&](std::string_view macro) {
      return macro.empty() ||
                     marks.file.ends_with("ceria/reduce.h")  // which touches the same on all
                 ? std::string()
                 : text(marks.place_of(line), ": the code depends on ", macro,
                        ", which compilers define differently");
    };
    if (directive == "line") {
      marks.follow(line);
    } else if (opens_condition(line) || (directive.starts_with("elif") && !doubts.empty())) {
      doubts.resize(doubts.size() + (opens_condition(line) ? 1 : 0));
      if (doubts.back().empty()) {
        doubts.back() = depends_on(scan.in_condition(operand, directive.ends_with("def")));
      }
    } else if (closes_condition(line) && !doubts.empty()) {
      doubts.pop_back();
    } else if (!line.code.empty() && directive != "pragma" && directive != "error" &&
               directive != "warning" && directive != "else") {
      const auto doubt = std::ranges::find_if_not(doubts, &std::string::empty);
      if (std::string why = doubt != doubts.end()
                                ? *doubt
                                : depends_on(among == Compilers::any ? version_in(line.code) : "");
          !why.empty()) {
        return why;
      }
      if (directive == "define") {
        scan.own.insert(leading_identifier(operand));
      }
    }
  }
  return {};
}

std::string why_facts_differ(const BuildRequest& request, const Signature& built,
                             const Signature& read) {
  const auto shape = [](const Parameter& p) { return std::pair(p.kind, p.type.size); };
  const std::string why = why_code_differs(request, Compilers::any);
  return !why.empty() || std::ranges::equal(built.parameters, read.parameters, {}, shape, shape)
             ? why
             : text(request.source->name, ": the driver gives ", built.name, " other parameters");
}

}  // namespace ceria::detail
