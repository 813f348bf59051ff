#include "TaskManager/kernel/flags.hpp"

#include "TaskManager/kernel/source_encoding.hpp"
#include "TaskManager/kernel/source_text.hpp"

#include <ceria/error.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace ceria::detail {
namespace {

constexpr std::string_view flag_blanks = " \t\r\n";

enum class FlagKind : std::uint8_t { define, include, other };

struct FlagName {
  std::string_view spelling;
  FlagKind kind = FlagKind::other;
};

/// Which of the flags whose value is free text `text` starts with.
FlagName flag_name_of(std::string_view text) {
  static constexpr std::array<FlagName, 4> names{{{"-D", FlagKind::define},
                                                  {"--define-macro", FlagKind::define},
                                                  {"-I", FlagKind::include},
                                                  {"--include-path", FlagKind::include}}};
  const auto* found = std::ranges::find_if(
      names, [&](const FlagName& name) { return text.starts_with(name.spelling); });
  return found != names.end() ? *found : FlagName{};
}

bool starts_with_quote(std::string_view text) {
  return text.starts_with('"') || text.starts_with('\'');
}

/// Tells a flag of an OpenCL compiler or of NVRTC from the rest of a macro, such as "-1" or "-x".
bool is_known_flag(std::string_view word) {
  static constexpr std::array starts{"-D",   "-I",      "-U",    "--",     "-cl-",
                                     "-nv-", "-Werror", "-Wno-", "-Xptxas"};
  static constexpr std::array words{"-w",
                                    "-g",
                                    "-G",
                                    "-O0",
                                    "-O1",
                                    "-O2",
                                    "-O3",
                                    "-Wall",
                                    "-Wextra",
                                    "-arch",
                                    "-include",
                                    "-lineinfo",
                                    "-restrict",
                                    "-use_fast_math",
                                    "-dlto",
                                    "-minimal",
                                    "-default-device",
                                    "-extra-device-vectorization"};
  // No expression has the form "-name=value".
  const std::size_t equals = word.find_first_not_of("abcdefghijklmnopqrstuvwxyz-_");
  const bool assigns = word.starts_with('-') && equals != std::string_view::npos && equals > 1 &&
                       word[equals] == '=' && !word.substr(equals).starts_with("==");
  return assigns || std::ranges::count(words, word) != 0 ||
         (word != "--" &&
          std::ranges::any_of(starts, [&](const char* start) { return word.starts_with(start); }));
}

/// Whether `word` starts something new after a flag of this kind, of which `so_far` is read.
bool ends_flag(FlagKind kind, std::string_view so_far, std::string_view word) {
  if (starts_with_quote(word) && flag_name_of(word.substr(1)).kind != FlagKind::other) {
    return true;
  }
  if (kind == FlagKind::other) {
    return word.starts_with('-') || so_far.find('=') == std::string_view::npos;
  }
  return is_known_flag(word);
}

/// Where the quote that opens at `at` closes. That is `at` itself if none opens there, as for the
/// apostrophes of "bob's" and "1'000".
std::size_t end_of_quote(std::string_view text, std::size_t at) {
  const bool in_word = at > 0 && is_word_character(text[at - 1]);
  if (text[at] != '"' && (text[at] != '\'' || in_word)) {
    return at;
  }
  for (std::size_t end = at + 1; end < text.size(); end += text[end] == '\\' ? 2 : 1) {
    if (text[end] == text[at]) {
      return end;
    }
  }
  return at;
}

/// How much of `text`, which starts with a flag or its value, belongs to that flag.
std::size_t flag_length(FlagKind kind, std::string_view text) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (starts_with_quote(text.substr(at))) {
      at = end_of_quote(text, at);
    } else if (kind == FlagKind::define && (text[at] == '(' || text[at] == '[')) {
      depth += text.find_first_of(")]", at) != std::string_view::npos ? 1 : 0;
    } else if (text[at] == ')' || text[at] == ']') {
      depth = std::max(depth - 1, 0);
    } else if (depth == 0 && flag_blanks.find(text[at]) != std::string_view::npos) {
      const std::string_view rest = trim_blanks(text.substr(at), flag_blanks);
      if (ends_flag(kind, text.substr(0, at), rest.substr(0, rest.find_first_of(flag_blanks)))) {
        return at;
      }
    }
  }
  return text.size();
}

/// `text` as a shell would pass it on: without its quotes, or the backslash before a blank or
/// quote.
std::string unquoted(std::string_view text) {
  if (text.starts_with('"') && end_of_quote(text, 0) == 0) {
    throw Error(ErrorCode::invalid_argument, "the compiler flags open a quote at " +
                                                 string_literal(text) + " and never close it");
  }
  std::string plain;
  std::size_t closing = 0;  // of the latest quote
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool quoted = closing != 0 && at <= closing;
    const bool literal = quoted && text[closing] == '\'';
    if (!literal && (text.substr(at, 2) == "\\\"" || text.substr(at, 2) == "\\ ")) {
      plain += text[++at];
    } else if (!quoted && end_of_quote(text, at) != at) {
      closing = end_of_quote(text, at);
    } else if (!quoted || at != closing) {
      plain += text[at];
    }
  }
  return plain;
}

/// From "NAME" or "NAME=VALUE". Quotes in a value are C's, and stay; quotes that C could not mean,
/// as in `"A=1 + 2"`, `A=\"text\"` and `A='"text"'`, were meant for a shell.
Define define_of(std::string_view text) {
  const std::string whole = starts_with_quote(text) ? unquoted(text) : std::string(text);
  const std::size_t equals = whole.find('=');
  if (equals == 0 || whole.empty()) {
    throw Error(ErrorCode::invalid_argument,
                "the compiler flag -D names no macro; write -DNAME or -DNAME=VALUE");
  }
  if (equals == std::string::npos) {
    return {whole};
  }
  const std::string value = whole.substr(equals + 1);
  const bool for_shell = value.starts_with("\\\"") ||
                         (value.starts_with('\'') && value.ends_with('\'') && value.size() > 4 &&
                          value.find_first_of("\" ") != std::string::npos);
  return {whole.substr(0, equals), for_shell ? unquoted(value) : value};
}

/// Adds the flag that `text` starts with, and returns the rest.
std::string_view take_flag(std::string_view text, CompilerFlags& flags) {
  std::string whole;
  std::size_t length = end_of_quote(text, 0);
  const bool quoted = length != 0;
  if (quoted) {
    whole = unquoted(text.substr(0, ++length));
  }
  std::string_view flag = quoted ? whole : text;
  const auto [spelling, kind] = flag_name_of(flag);
  if (kind == FlagKind::define || kind == FlagKind::include) {
    flag.remove_prefix(spelling.size());
    flag = trim_blanks(flag.substr(flag.starts_with('=') ? 1 : 0), flag_blanks);
  }
  std::string_view rest = text.substr(length);
  if (!quoted) {
    rest = flag.substr(flag_length(kind, flag));
    flag.remove_suffix(rest.size());
  }
  if (kind == FlagKind::define) {
    flags.defines.push_back(define_of(flag));
  } else if (kind == FlagKind::include) {
    flags.include_dirs.emplace_back(flag.empty() ? "." : unquoted(flag));
  } else {
    flags.others.push_back(unquoted(flag));
  }
  return trim_blanks(rest, flag_blanks);
}

}  // namespace

CompilerFlags parse_flags(const std::vector<std::string>& options) {
  CompilerFlags flags;
  for (std::size_t index = 0; index < options.size(); ++index) {
    std::string element(trim_blanks(options[index], flag_blanks));
    // The last word of an element may be a flag whose value is the next element.
    const std::string last = element.substr(element.find_last_of(flag_blanks) + 1);
    if (index + 1 < options.size() && !last.empty() && flag_name_of(last).spelling == last) {
      element += " " + options[++index];
    }
    std::string_view rest = trim_blanks(element, flag_blanks);
    if (!rest.empty() && !rest.starts_with('-') && !starts_with_quote(rest)) {
      flags.others.push_back(element);  // the value of the flag before it
      continue;
    }
    while (!rest.empty()) {
      rest = take_flag(rest, flags);
    }
  }
  return flags;
}

}  // namespace ceria::detail
