#include "TaskManager/kernel/source.hpp"

#include "TaskManager/base/hash.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/flags.hpp"
#include "TaskManager/kernel/has_include.hpp"
#include "TaskManager/kernel/source_encoding.hpp"
#include "TaskManager/kernel/split_file.hpp"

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

Api language_of(const SplitFile& file, const KernelOptions& options) {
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

/// What a source is made from, as often as that takes.
struct Origin {
  std::shared_ptr<const SourceBytes> file;
  std::string name;
  KernelOptions options;
  std::shared_ptr<SourceSnapshot> files = std::make_shared<SourceSnapshot>();
};

/// Writes a file with its headers in place of its `#include` lines. Conditions stay in the text,
/// so a fault under one becomes an `#error` that fires only if the compiler gets there.
class Inliner {
 public:
  /// Without `names`, it only finds out whether macros name any header.
  Inliner(const Origin& origin, const HeaderNames* names)
      : origin_(origin), options_(with_flags_read(origin.options)), names_(names) {
    for (const Define& define : options_.defines) {
      definers_.emplace(leading_identifier(define.name), nullptr);
    }
  }

  Source run() {
    const SplitFile& file = add_file(*origin_.file, origin_.name);
    api_ = language_of(file, options_);
    write_file(file);
    return {api_, origin_.name, std::move(text_)};
  }

  [[nodiscard]] bool needs_names() const { return needs_names_; }

 private:
  /// Where in `text_` an `#if` that is still open begins.
  struct OpenCondition {
    std::size_t offset = 0;
    std::size_t number = 0;  ///< of the line in its file
  };

  /// The header that a line names, and lines that must come before it is used.
  struct Named {
    std::string header;  ///< empty if it is not known
    std::string lines;
  };

  const SplitFile& add_file(const SourceBytes& read, const std::string& name) {
    auto file = std::make_unique<SplitFile>(read.place, name, read.bytes);
    if (std::any_of(file->lines.begin(), file->lines.end(), is_pragma_once)) {
      file->once =
          text("CERIA_INCLUDED_", numbers_.emplace(read.identity, files_.size()).first->second);
    }
    return *(files_[&read] = std::move(file));
  }

  static std::string line_mark(const SplitFile& file, std::size_t number) {
    return text("#line ", number, " ", string_literal(file.name), "\n");
  }
  static std::string error_at(const SplitFile& file, const LogicalLine& line,
                              const std::string& problem) {
    return text(line_mark(file, line.number), "#error ", string_literal(problem), "\n");
  }
  void mark(const SplitFile& file, std::size_t number) { text_ += line_mark(file, number); }

  /// `operand` is a header's name, or macros that give one.
  Named name_header(const SplitFile& file, const LogicalLine& line, std::string_view operand) {
    static constexpr const char* advice =
        "; name each header in an #include of its own, and choose with #if";
    if (const std::string_view header = leading_header(operand); !header.empty()) {
      return {std::string(header), {}};
    }
    needs_names_ = true;
    if (names_ == nullptr) {
      return {};
    }
    const std::string site = "site_" + digest(text(route_, file.at(line), operand));
    Named named{{}, line_mark(file, line.number) + header_question(site, operand)};
    if (const auto known = names_->by_site.find(site); known != names_->by_site.end()) {
      named.header = known->second.header;
      named.lines += text(
          "#if !(", known->second.condition, ")\n",
          error_at(file, line,
                   text(operand, " may name another header for this driver than for ceria-compiler",
                        advice)),
          "#endif\n");
      return named;
    }
    const std::string problem =
        text("only ceria-compiler can tell which header ", operand, " names, and ",
             names_->why_none.empty() ? "it does not get to this line" : "it cannot be asked: ",
             names_->why_none, advice);
    if (!names_->why_none.empty() && conditions_.surely_reached()) {
      throw Error(ErrorCode::compile_failed, file.at(line) + problem);
    }
    named.lines += error_at(file, line, problem);
    return named;
  }

  // NOLINTBEGIN(misc-no-recursion): bounded by max_include_depth
  void write_file(const SplitFile& file) {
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
  bool write_line(const SplitFile& file, const LogicalLine& line) {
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
    const std::optional<std::string> answered = header_tests_.rewrite(
        line, [&](std::string_view operand) { return has_header(file, line, operand); });
    const std::string note = names_ != nullptr ? definition_note(line) : "";
    text_ += answered ? *answered : line.raw;
    if (!answered && note.empty()) {
      return false;
    }
    text_ += "\n\n" + note;
    return true;
  }

  void write_include(const SplitFile& file, const LogicalLine& line) {
    const Named named = name_header(file, line, line.operand());
    text_ += named.lines;
    if (named.header.empty()) {
      text_ += error_at(
          file, line,
          text(line.operand(),
               " is not a header's name; is it defined, with its quotes or angle brackets?"));
      return;
    }
    const std::size_t outer = route_.size();
    route_ += file.at(line);
    if (named.lines.empty()) {
      write_header(file, line, named.header);
    } else {
      conditions_.open_doubt();  // an earlier header may yet change the macro
      write_header(file, line, named.header);
      conditions_.close();
    }
    route_.resize(outer);
  }

  void write_header(const SplitFile& file, const LogicalLine& line, const std::string& header) {
    const auto refuse = [&](ErrorCode code, const std::string& problem) {
      if (conditions_.surely_reached()) {
        throw Error(code, file.at(line) + problem);
      }
      text_ += error_at(file, line, problem);
    };
    if (conditions_.surely_skipped()) {
      return refuse(ErrorCode::compile_failed, header + " is needed, but " + lost_guard);
    }
    const std::vector<SourcePlace> places = places_of(header, file);
    const std::shared_ptr<const SourceBytes> read = origin_.files->find(places);
    if (read == nullptr && api_ == Api::cuda) {
      mark(file, line.number);
      text_ += "#include <" + header.substr(1, header.size() - 2) + ">\n";
      return;
    }
    if (read == nullptr) {
      return refuse(ErrorCode::not_found, "cannot find " + header + ": " + describe_search(places));
    }

    const auto known = files_.find(read.get());
    const SplitFile& included =
        known != files_.end() ? *known->second : add_file(*read, read->place.path.string());
    for (const std::string* macro : {&included.once, &included.guard}) {
      if (conditions_.surely_defined(*macro)) {
        text_ += text("#ifndef ", *macro, "\n",
                      error_at(file, line, header + " is needed, but " + lost_guard), "#endif\n");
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
      throw Error(ErrorCode::limit_exceeded,
                  text(open_.front()->name, " includes more than ", max_inclusions, " headers or ",
                       max_inlined_bytes >> 20U, " MiB, counting repeats; add include guards"));
    }
    write_file(included);
  }
  // NOLINTEND(misc-no-recursion)

  void follow(const SplitFile& file, const LogicalLine& line) {
    const std::string_view macro = leading_identifier(line.operand());
    if (opens_condition(line)) {
      open_conditions_.push_back({text_.size(), &line == file.lines.data() ? 1 : (&line)[-1].next});
    } else if (closes_condition(line)) {
      open_conditions_.pop_back();
    }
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
  [[nodiscard]] bool is_own_guard(const SplitFile& file) const {
    const LogicalLine* next = file.guard_line + 1;
    while (next->code.empty() || is_pragma_once(*next)) {
      ++next;
    }
    const auto definer = definers_.find(file.guard);
    return next->directive() == "define" && leading_identifier(next->operand()) == file.guard &&
           (definer == definers_.end() || definer->second == &file);
  }

  [[nodiscard]] std::vector<SourcePlace> places_of(std::string_view header,
                                                   const SplitFile& includer) const {
    std::string name(header.substr(1, header.size() - 2));
    std::replace(name.begin(), name.end(), '\\', '/');
    return places_of_header(name, header[0] == '<', includer.place, options_.include_dirs);
  }

  /// A CUDA header that is not among the user's may be among the toolkit's.
  std::optional<bool> has_header(const SplitFile& file, const LogicalLine& line,
                                 std::string_view operand) {
    const Named named = name_header(file, line, operand);
    if (!named.lines.empty()) {
      // An `#elif` sees the macros as they were at its `#if`.
      const auto [offset, number] = open_conditions_.back();
      text_.insert(offset, named.lines + line_mark(file, number));
    }
    if (named.header.empty()) {
      return std::nullopt;
    }
    const bool found = origin_.files->find(places_of(named.header, file)) != nullptr;
    return found || api_ == Api::opencl ? std::optional(found) : std::nullopt;
  }

  [[nodiscard]] std::string chain_to(const SplitFile& included) const {
    std::string chain;
    const auto first = std::find(open_.rbegin(), open_.rend(), &included).base() - 1;
    for (auto file = first; file != open_.end(); ++file) {
      chain += (*file)->name + " -> ";
    }
    return chain + included.name;
  }

  static constexpr const char* lost_guard =
      "a define switched off the header that first included it; give that define at registration";

  const Origin& origin_;
  KernelOptions options_;
  const HeaderNames* names_;
  bool needs_names_ = false;
  Api api_ = Api::opencl;
  std::map<const SourceBytes*, std::unique_ptr<SplitFile>> files_;
  std::map<std::string, std::size_t> numbers_;  ///< for `#pragma once`, by identity
  HeaderTests header_tests_;
  std::map<std::string, const SplitFile*> definers_;  ///< null where it is not one file alone
  std::vector<const SplitFile*> open_;
  std::string route_;  ///< the `#include` lines that led here
  Conditions conditions_;
  std::vector<OpenCondition> open_conditions_;
  std::size_t inclusions_ = 0;
  std::string text_;
};

Source inline_headers(Origin origin) {
  Inliner inliner(origin, nullptr);
  Source source = inliner.run();
  if (inliner.needs_names()) {
    source.with_headers = [origin = std::move(origin)](const HeaderNames& names) {
      return Inliner(origin, &names).run();
    };
  }
  return source;
}

}  // namespace

Source load_source(const fs::path& file, const KernelOptions& options) {
  const std::vector<SourcePlace> places = places_of_kernel(file);
  const auto files = std::make_shared<SourceSnapshot>();
  const std::shared_ptr<const SourceBytes> read = files->find(places);
  if (!read) {
    std::error_code ignored;
    throw Error(ErrorCode::not_found,
                "cannot find the kernel file \"" + file.string() + "\": " +
                    (fs::is_directory(file, ignored)
                         ? "that is a folder"
                         : describe_search(places) + "; CERIA_KERNEL_PATH adds folders"));
  }
  const std::string name = read->place.path.string();
  const std::string extension = folded(read->place.path.extension().string());
  if (extension == ".ptx" || extension == ".cubin" || extension == ".fatbin") {
    return {Api::cuda, name, extension == ".ptx" ? clean_text(read->bytes, name) : read->bytes,
            nullptr, true};
  }
  return inline_headers({read, name, options, files});
}

Source make_source(std::string_view text, std::string_view name, const KernelOptions& options) {
  check_source_size(text.size(), std::string(name));
  return inline_headers({std::make_shared<SourceBytes>(SourceBytes{{}, {}, std::string(text)}),
                         std::string(name), options});
}

}  // namespace ceria::detail
