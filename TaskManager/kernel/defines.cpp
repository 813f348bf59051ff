#include "TaskManager/kernel/source.hpp"
#include "TaskManager/kernel/source_encoding.hpp"
#include "TaskManager/kernel/source_text.hpp"

#include "TaskManager/base/text.hpp"

#include <ceria/error.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>

namespace ceria::detail {
namespace {

template <class Real>
std::string real_literal(Real value, const std::string& suffix) {
  std::string text;
  if (std::isfinite(value)) {
    std::array<char, 64> digits{};
    text.assign(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
    text += (text.find_first_of(".e") == std::string::npos ? ".0" : "") + suffix;
    return std::signbit(value) ? "(" + text + ")" : text;
  }
  // OpenCL and NVRTC share no name for these.
  text = std::isnan(value) ? "(0.0" : value < 0 ? "(-1.0" : "(1.0";
  return text + suffix + " / 0.0" + suffix + ")";
}

/// "NAME", or "NAME(a, b)", in ASCII: a pasted character that does not show would make another
/// name.
bool is_macro_name(std::string_view name) {
  const std::string_view rest = name.substr(leading_identifier(name).size());
  if (rest.size() == name.size() ||
      std::ranges::any_of(name, [](unsigned char c) { return c >= 0x80; })) {
    return false;
  }
  return rest.empty() || (rest.starts_with('(') && rest.ends_with(')') &&
                          std::all_of(rest.begin() + 1, rest.end() - 1, [](char c) {
                            return c == ' ' || c == ',' || c == '.' || is_word_character(c);
                          }));
}

bool stays_on_its_line(std::string_view value) {
  value = trim_blanks(value);
  const bool controls = std::any_of(value.begin(), value.end(), [](char c) {
    return c != '\t' && static_cast<unsigned char>(c) < ' ';
  });
  return !controls && !value.ends_with('\\') && !value.ends_with("?\?/") &&
         (value.empty() || !logical_lines(value).back().open_comment);
}

}  // namespace

std::string literal(long long value) {
  if (value == std::numeric_limits<long long>::min()) {
    return "(" + std::to_string(value + 1) + " - 1)";  // its magnitude is no signed literal
  }
  return value < 0 ? text("(", value, ")") : std::to_string(value);
}

std::string literal(unsigned long long value) {
  constexpr unsigned long long largest_signed = std::numeric_limits<long long>::max();
  return std::to_string(value) + (value > largest_signed ? "UL" : "");
}

std::string literal(float value) { return real_literal(value, "f"); }
std::string literal(double value) { return real_literal(value, ""); }

std::string define_lines(const std::vector<Define>& defines) {
  std::map<std::string_view, const Define*> latest;
  for (const Define& define : defines) {
    if (!is_macro_name(define.name)) {
      throw Error(ErrorCode::invalid_argument,
                  "cannot define " + string_literal(define.name) +
                      ": a name is letters, digits and _, and does not start with a digit");
    }
    if (!stays_on_its_line(define.value)) {
      throw Error(ErrorCode::invalid_argument,
                  "cannot define " + define.name + " as " + string_literal(define.value) +
                      ": a value is one line, with no open comment and no final backslash");
    }
    latest[leading_identifier(define.name)] = &define;
  }
  std::string lines;
  for (const auto& [name, define] : latest) {
    lines += "#define " + define->name + " " + define->value + "\n";
  }
  return lines;
}

}  // namespace ceria::detail
