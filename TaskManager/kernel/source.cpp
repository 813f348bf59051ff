#include "TaskManager/kernel/source.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/flags.hpp"
#include "TaskManager/kernel/source_conditions.hpp"
#include "TaskManager/kernel/source_encoding.hpp"
#include "TaskManager/kernel/source_files.hpp"
#include "TaskManager/kernel/source_text.hpp"

#include <ceria/error.hpp>

#include <algorithm>
#include <map>
#include <memory>

namespace ceria::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_include_depth = 64;
constexpr std::size_t max_inclusions = 10'000;
constexpr std::size_t max_inlined_bytes = std::size_t{32} << 20U;
/// How often a file may be open at once, as one that includes itself for each of several types is.
constexpr std::ptrdiff_t max_reentries = 3;

bool opens_condition(const LogicalLine& line) { return line.directive().starts_with("if"); }
bool starts_branch(const LogicalLine& line) { return line.directive().starts_with("el"); }
bool closes_condition(const LogicalLine& line) { return line.directive() == "endif"; }
bool is_pragma_once(const LogicalLine& line) {
  return line.directive() == "pragma" && line.operand() == "once";
}

/// A kernel file or a header, read and split.
struct File {
  File(SourcePlace where, std::string shown, std::string_view bytes)
      : place(std::move(where)),
        name(std::move(shown)),
        text(clean_text(bytes, name)),
        lines(logical_lines(text)) {
    check_structure();
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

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

Api language_of(const File& file, const KernelOptions& options) {
  if (options.api) {
    return *options.api;
  }
  const std::string extension = folded(file.place.path.extension().string());
  if (extension == ".cl" || extension == ".cu") {
    return extension == ".cu" ? Api::cuda : Api::opencl;
  }
  const bool cuda = std::any_of(file.lines.begin(), file.lines.end(), [](const LogicalLine& line) {
    return line.code.find("__global__") != std::string::npos;
  });
  return cuda ? Api::cuda : Api::opencl;
}

/// `options` with the macros and folders of its flags. The compiler must not read files behind the
/// cache's back.
KernelOptions with_flags_read(KernelOptions options) {
  const CompilerFlags flags = parse_flags(options.options);
  std::ranges::copy(flags.defines, std::back_inserter(options.defines));
  std::ranges::copy(flags.include_dirs, std::back_inserter(options.include_dirs));
  return options;
}

/// The `"name"` or `<name>` that `text` starts with, marks included; empty if there is none.
std::string_view leading_header(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('<')) {
    return {};
  }
  const std::size_t end = text.find(text[0] == '<' ? '>' : '"', 1);
  return end == std::string_view::npos || end == 1 ? std::string_view() : text.substr(0, end + 1);
}

/// Writes a file with its headers in place of its `#include` lines. Conditions stay in the text,
/// so a fault under one becomes an `#error` that fires only if the compiler gets there.
class Inliner {
 public:
  explicit Inliner(const KernelOptions& options) : options_(with_flags_read(options)) {
    for (const Define& define : options_.defines) {
      definers_.emplace(leading_identifier(define.name), nullptr);
    }
  }

  Source run(const SourcePlace& place, const std::string& name, std::string_view bytes) {
    const File& file = add_file(place, name, bytes);
    api_ = language_of(file, options_);
    write_file(file);
    return {api_, name, std::move(text_)};
  }

 private:
  const File& add_file(const SourcePlace& place, const std::string& name, std::string_view bytes) {
    auto file = std::make_unique<File>(place, name, bytes);
    if (std::any_of(file->lines.begin(), file->lines.end(), is_pragma_once)) {
      file->once = "CERIA_INCLUDED_" + std::to_string(files_.size());
    }
    return *(files_[place.identity()] = std::move(file));
  }

  void mark(const File& file, std::size_t number) {
    text_ += "#line " + std::to_string(number) + " " + string_literal(file.name) + "\n";
  }

  // NOLINTBEGIN(misc-no-recursion): bounded by max_include_depth
  void write_file(const File& file) {
    open_.push_back(&file);
    if (!file.once.empty()) {
      text_ += "#ifndef " + file.once + "\n";
    }
    mark(file, 1);
    bool shifted = false;
    for (const LogicalLine& line : file.lines) {
      const bool replaced = write_line(file, line);
      shifted = shifted || replaced;
      // The compiler ignores the marks inside a branch that it skips.
      if (replaced || (shifted && (starts_branch(line) || closes_condition(line)))) {
        mark(file, line.next);
      }
    }
    text_ += file.once.empty() ? "\n" : "\n#endif\n";  // the blank line ends a continuation
    open_.pop_back();
  }

  /// Returns whether other text took the line's place.
  bool write_line(const File& file, const LogicalLine& line) {
    const std::string_view directive = line.directive();
    if (directive == "include") {
      write_include(file, line);
      return true;
    }
    if (is_pragma_once(line)) {
      text_ += "#define " + file.once + "\n";
      conditions_.define(file.once);
      return true;
    }
    follow(file, line);
    if ((directive == "if" || directive == "elif") &&
        line.code.find("__has_include") != std::string::npos) {
      text_ += answer_has_include(file, line.code) + "\n";
      return true;
    }
    text_ += line.raw;
    return false;
  }

  void write_include(const File& file, const LogicalLine& line) {
    const auto refuse = [&](ErrorCode code, const std::string& problem) {
      if (conditions_.surely_reached()) {
        throw Error(code, file.at(line) + problem);
      }
      mark(file, line.number);
      text_ += "#error " + string_literal(problem) + "\n";
    };
    const std::string header(leading_header(line.operand()));
    if (header.empty()) {
      return refuse(ErrorCode::compile_failed,
                    "#include needs a \"name\" or <name>, not a macro; choose headers with #if");
    }
    if (conditions_.surely_skipped()) {
      return refuse(ErrorCode::compile_failed, header + " is needed, but " + lost_guard);
    }
    const std::vector<SourcePlace> places = places_of(header, file);
    const std::optional<SourcePlace> place = first_existing(places);
    if (!place && api_ == Api::cuda) {
      mark(file, line.number);
      text_ += "#include <" + header.substr(1, header.size() - 2) + ">\n";
      return;
    }
    if (!place) {
      return refuse(ErrorCode::not_found, "cannot find " + header + ": " + describe_search(places));
    }

    const auto known = files_.find(place->identity());
    const File& included = known != files_.end()
                               ? *known->second
                               : add_file(*place, place->path.string(), place->read());
    for (const std::string* macro : {&included.once, &included.guard}) {
      if (conditions_.surely_defined(*macro)) {
        text_ += "#ifndef " + *macro + "\n";
        mark(file, line.number);
        text_ +=
            "#error " + string_literal(header + " is needed, but " + lost_guard) + "\n#endif\n";
        return;
      }
    }
    const std::ptrdiff_t entries = std::count(open_.begin(), open_.end(), &included);
    if (entries >= (conditions_.surely_reached() ? 1 : max_reentries)) {
      return refuse(ErrorCode::compile_failed,
                    "include cycle: " + chain_to(included) + "; add an include guard");
    }
    if (open_.size() > max_include_depth) {
      return refuse(ErrorCode::limit_exceeded,
                    "includes are nested more than " + std::to_string(max_include_depth) + " deep");
    }
    if (++inclusions_ > max_inclusions || text_.size() + included.text.size() > max_inlined_bytes) {
      throw Error(ErrorCode::limit_exceeded, open_.front()->name + " includes more than " +
                                                 std::to_string(max_inclusions) + " headers or " +
                                                 std::to_string(max_inlined_bytes >> 20U) +
                                                 " MiB, counting repeats; add include guards");
    }
    write_file(included);
  }
  // NOLINTEND(misc-no-recursion)

  void follow(const File& file, const LogicalLine& line) {
    const std::string_view macro = leading_identifier(line.operand());
    if (&line == file.guard_line && is_own_guard(file)) {
      conditions_.open_guard();
    } else if (opens_condition(line)) {
      conditions_.open(line);
    } else if (starts_branch(line)) {
      conditions_.next_branch();
    } else if (closes_condition(line)) {
      conditions_.close();
    } else if (line.directive() == "define" && !macro.empty()) {
      conditions_.define(macro);
      const auto definer = definers_.emplace(macro, &file).first;
      definer->second = definer->second == &file ? &file : nullptr;
    } else if (line.directive() == "undef") {
      conditions_.undefine(macro);
    }
  }

  /// Whether the file defines its guard first thing, and nothing else defines it.
  [[nodiscard]] bool is_own_guard(const File& file) const {
    const LogicalLine* next = file.guard_line + 1;
    while (next->code.empty() || is_pragma_once(*next)) {
      ++next;
    }
    const auto definer = definers_.find(file.guard);
    return next->directive() == "define" && leading_identifier(next->operand()) == file.guard &&
           (definer == definers_.end() || definer->second == &file);
  }

  [[nodiscard]] std::vector<SourcePlace> places_of(std::string_view header,
                                                   const File& includer) const {
    std::string name(header.substr(1, header.size() - 2));
    std::replace(name.begin(), name.end(), '\\', '/');
    return places_of_header(name, header[0] == '<', includer.place, options_.include_dirs);
  }

  /// The compiler sees none of the user's folders, so it cannot answer `__has_include` itself.
  [[nodiscard]] std::string answer_has_include(const File& file, std::string code) const {
    static constexpr std::string_view word = "__has_include";
    for (std::size_t at = code.find(word); at != std::string::npos; at = code.find(word, at + 1)) {
      const std::size_t start =
          std::min(code.find_first_not_of(" (", at + word.size()), code.size());
      const std::string_view header = leading_header(std::string_view(code).substr(start));
      const std::size_t end = code.find(')', start + header.size());
      if (header.empty() || end == std::string::npos) {
        continue;
      }
      const bool found = first_existing(places_of(header, file)).has_value();
      if (found || api_ == Api::opencl) {
        code.replace(at, end + 1 - at, found ? "1" : "0");
      }
    }
    return code;
  }

  [[nodiscard]] std::string chain_to(const File& included) const {
    std::string chain;
    const auto first = std::find(open_.rbegin(), open_.rend(), &included).base() - 1;
    for (auto file = first; file != open_.end(); ++file) {
      chain += (*file)->name + " -> ";
    }
    return chain + included.name;
  }

  static constexpr const char* lost_guard =
      "a define switched off the header that first included it; give that define at registration";

  KernelOptions options_;
  Api api_ = Api::opencl;
  std::map<std::string, std::unique_ptr<File>> files_;  ///< by identity
  std::map<std::string, const File*> definers_;         ///< null where it is not one file alone
  std::vector<const File*> open_;
  Conditions conditions_;
  std::size_t inclusions_ = 0;
  std::string text_;
};

}  // namespace

Source load_source(const fs::path& file, const KernelOptions& options) {
  const std::vector<SourcePlace> places = places_of_kernel(file);
  const std::optional<SourcePlace> place = first_existing(places);
  if (!place) {
    std::error_code ignored;
    throw Error(ErrorCode::not_found,
                "cannot find the kernel file \"" + file.string() + "\": " +
                    (fs::is_directory(file, ignored)
                         ? "that is a folder"
                         : describe_search(places) + "; CERIA_KERNEL_PATH adds folders"));
  }
  return Inliner(options).run(*place, place->path.string(), place->read());
}

Source make_source(std::string_view text, std::string_view name, const KernelOptions& options) {
  check_source_size(text.size(), std::string(name));
  return Inliner(options).run({}, std::string(name), text);
}

}  // namespace ceria::detail
