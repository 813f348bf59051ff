#include "Gpu/opencl/build_log.hpp"

#include "Gpu/opencl/compiler_text.hpp"
#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/source_text.hpp"

#include <algorithm>
#include <charconv>
#include <vector>

namespace ceria::detail::opencl {
namespace {

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// Removes the digits that `text` starts with. 0 if there are none.
std::size_t take_number(std::string_view& text) {
  std::size_t number = 0;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr -
                     text.data());
  return number;
}

/// Some compilers ignore `#line` in their messages, and count the lines of the whole text under a
/// name of their own. This follows the marks for them.
class LineMarks {
 public:
  explicit LineMarks(std::string_view text) {
    static constexpr std::string_view prefix = "#line ";
    for (std::size_t physical = 1; !text.empty(); ++physical) {
      std::string_view line = take_line(text);
      if (!line.starts_with(prefix)) {
        continue;
      }
      line.remove_prefix(prefix.size());
      Mark mark{physical + 1, take_number(line), {}};
      for (std::size_t i = 2; i + 1 < line.size(); ++i) {
        mark.file += line[line[i] == '\\' ? ++i : i];
      }
      if (!mark.file.empty()) {
        marks_.push_back(std::move(mark));
      }
    }
  }

  [[nodiscard]] std::string in_users_terms(std::string line) const {
    const std::string_view file = std::string_view(line).substr(0, line.find(':'));
    const bool drivers_name = file == "<kernel>" || file == "<source>" || file == "<stdin>" ||
                              file == "<program source>" || file.ends_with(".cl");
    if (!drivers_name || file.size() == line.size() ||
        std::ranges::count(marks_, file, &Mark::file) != 0) {
      return line;
    }
    std::string_view rest = std::string_view(line).substr(file.size() + 1);
    const std::size_t physical = take_number(rest);
    const auto mark = std::find_if(marks_.rbegin(), marks_.rend(),
                                   [&](const Mark& each) { return each.physical <= physical; });
    if (mark == marks_.rend()) {
      return line;
    }
    return mark->file + ":" + std::to_string(mark->number + physical - mark->physical) +
           std::string(rest);
  }

 private:
  struct Mark {
    std::size_t physical = 0;  ///< the line of the whole text that is line `number` of `file`
    std::size_t number = 0;
    std::string file;
  };

  std::vector<Mark> marks_;
};

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (auto token = take_token(text); !token.empty(); token = take_token(text)) {
    if (is_word_character(token[0])) {
      words.push_back(token);
    }
  }
  return words;
}

/// The extension that a word in an error message belongs to; empty if none.
std::string_view extension_behind(std::string_view word) {
  if (word.starts_with("cl_khr_") || word.starts_with("cl_ext_")) {
    return word;
  }
  if (const std::optional<Type> type = builtin_type(word)) {
    return type->scalar == Scalar::f64   ? "cl_khr_fp64"
           : type->scalar == Scalar::f16 ? "cl_khr_fp16"
                                         : "";
  }
  // <ceria/reduce.h> has its functions of 64 bits only with this.
  if (word.starts_with("ceria_") &&
      (word.ends_with("_long") || word.ends_with("_ulong") || word.ends_with("_double"))) {
    return "cl_khr_int64_base_atomics";
  }
  static constexpr std::array<std::array<std::string_view, 2>, 7> families{
      {{"sub_group_", "cl_khr_subgroups"},
       {"get_sub_group_", "cl_khr_subgroups"},
       {"intel_sub_group_", "cl_intel_subgroups"},
       {"atom_", "cl_khr_int64_base_atomics"},
       {"amd_", "cl_amd_media_ops"},
       {"cl_intel_", ""},
       {"cl_amd_", ""}}};
  for (const auto& [prefix, extension] : families) {
    if (word.starts_with(prefix)) {
      return extension.empty() ? word : extension;
    }
  }
  return {};
}

/// What a line of a log says that the device lacks; empty if nothing.
std::string lack_in(std::string_view line, const std::vector<std::string_view>& extensions) {
  if (line.find("too much shared data") != std::string::npos) {
    return "more local memory";
  }
  if (line.find("-cl-std") != std::string::npos && line.find("support") != std::string::npos) {
    return "a newer OpenCL C";
  }
  const std::size_t message = std::min(line.find("error: "), line.find("Cannot find symbol"));
  for (const std::string_view word : words_of(line.substr(std::min(message, line.size())))) {
    const std::string_view extension = extension_behind(word);
    if (!extension.empty() && std::count(extensions.begin(), extensions.end(), extension) == 0) {
      return std::string(extension) + (extension == "cl_khr_fp64"   ? " (double precision)"
                                       : extension == "cl_khr_fp16" ? " (half precision)"
                                                                    : "");
    }
  }
  return {};
}

/// PoCL writes "error: file:1:2 <Spelling=other:3:4>: text"; others "file:1:2: error: text".
std::string with_place_first(std::string line) {
  if (const std::size_t start = line.find(" <Spelling="); start != std::string::npos) {
    const std::size_t end = line.find(">: ", start);
    line.erase(start, end == std::string::npos ? 0 : end + 1 - start);
  }
  for (const std::string severity : {"error: ", "warning: "}) {
    if (!line.starts_with(severity)) {
      continue;
    }
    for (std::size_t end = line.find(": ", severity.size()); end != std::string::npos;
         end = line.find(": ", end + 1)) {
      const std::size_t colon = line.find_last_not_of("0123456789", end - 1);
      if (colon + 1 < end && line[colon] == ':') {
        return line.insert(end + 2, severity).substr(severity.size());
      }
    }
  }
  return line;
}

/// The first extension that the source enables and the device lacks; empty if there is none.
std::string enabled_in_vain(std::string_view text, const std::vector<std::string_view>& supported) {
  const std::vector<std::string_view> words = words_of(text);
  for (std::size_t index = 0; index + 2 < words.size(); ++index) {
    const std::string_view name = words[index + 1];
    if (words[index] == "EXTENSION" && words[index + 2] == "enable" &&
        std::find(supported.begin(), supported.end(), name) == supported.end()) {
      return std::string(name);
    }
  }
  return {};
}

}  // namespace

Error build_failure(const FailedBuild& build, const DeviceInfo& device) {
  const std::vector<std::string_view> supported = words_of(build.extensions);
  const LineMarks marks(build.text);
  std::string lack;
  std::string diagnostics;
  for (std::string_view log = build.log; !log.empty();) {
    const std::string line = marks.in_users_terms(with_place_first(std::string(take_line(log))));
    if (!line.empty() && line.find("failed to build the program") == std::string::npos) {
      diagnostics += "\n" + line;
      lack = lack.empty() ? lack_in(line, supported) : lack;
    }
  }
  // NVIDIA's compiler accepts any extension, and misses its functions only when it links.
  if (lack.empty() && build.log.find("Unresolved extern function") != std::string_view::npos) {
    lack = enabled_in_vain(build.text, supported);
  }
  const std::string where = device_text(device);
  if (!lack.empty()) {
    return {ErrorCode::unsupported,
            build.file + " needs " + lack + ", which " + where + " lacks:" + diagnostics};
  }
  return {ErrorCode::compile_failed,
          build.file + " does not compile for " + where + ":" + diagnostics};
}

}  // namespace ceria::detail::opencl
