#include "TaskManager/kernel/host_code.hpp"

#include "TaskManager/base/text.hpp"
#include "TaskManager/kernel/source_text.hpp"

#include <algorithm>

namespace ceria::detail {
namespace {

/// As in "<iostream>". The user's own headers have been inlined.
bool is_hosts_header(std::string_view header) {
  static constexpr std::array<std::string_view, 14> starts{
      "<iostream>", "<fstream>", "<sstream>", "<iomanip>", "<string>", "<vector>", "<map>",
      "<chrono>",   "<thread>",  "<random>",  "<unistd.h", "<time.h",  "<sys/",    "<thrust/"};
  return std::ranges::any_of(starts, [&](std::string_view s) { return header.starts_with(s); });
}

std::string sign_of_host(const LogicalLine& line) {
  if (line.directive() == "include" && is_hosts_header(line.operand())) {
    return text("it includes ", line.operand());
  }
  const std::string bare = bare_code(line.code);
  std::string_view rest = bare;
  std::string_view before;
  for (auto word = take_token(rest); !word.empty();
       before = std::exchange(word, take_token(rest))) {
    const bool is_runtimes = before.starts_with("cuda") && before.size() > 4 && before[4] >= 'A' &&
                             before[4] <= 'Z' && !before.starts_with("cudaGrid") &&
                             !before.starts_with("cudaTrigger");  // for kernels
    if (word == "(" && (before == "main" || is_runtimes)) {
      return text("it has ", before, "()");
    }
  }
  return bare.find("<<<") != std::string::npos ? "it launches a kernel" : "";
}

}  // namespace

std::string find_host_code(const Source& source) {
  LineMarks marks{source.name};
  for (const LogicalLine& line : logical_lines(source.text)) {
    if (line.directive() == "line") {
      marks.follow(line);
    } else if (const std::string sign = sign_of_host(line); !sign.empty()) {
      return text(marks.place_of(line), ": the file holds host code (", sign, ")");
    }
  }
  return {};
}

}  // namespace ceria::detail
